"""Shows how far a run over a corpus has come."""

import sys
import time
from threading import Lock

from lexloom.corpus.counts import CorpusCounts

# Seconds between updates: a terminal's line is overwritten, and a log's lines pile up.
_ON_TERMINAL, _IN_LOG = 0.5, 30.0


class Tally:
    """Adds up the counts, and if `shown` keeps a line on standard error up to date."""

    def __init__(self, shards: int, shown: bool) -> None:
        self.total = CorpusCounts()
        self._shards, self._shown, self._records = shards, shown, 0
        self._terminal = shown and sys.stderr.isatty()
        self._lock, self._width, self._last = Lock(), 0, time.monotonic()

    def records_read(self, count: int) -> None:
        with self._lock:
            self._records += count
            now = time.monotonic()
            if self._shown and now - self._last > (_ON_TERMINAL if self._terminal else _IN_LOG):
                self._last = now
                done = f"{self.total.shards:,} of {self._shards:,} shards done; "
                self._show(f"{done * (self._shards > 1)}{self._records:,} records read")

    def shard_done(self, counts: CorpusCounts, reported: bool) -> None:
        """`reported` says that its records have already come through `records_read`."""
        self.total += counts
        self.records_read(0 if reported else counts.read)

    def close(self) -> None:
        if self._terminal and self._width:
            self._show("")

    def _show(self, line: str) -> None:
        end = "\r" if self._terminal else "\n"
        print(line.ljust(self._width), end=end, file=sys.stderr, flush=True)
        self._width = len(line)
