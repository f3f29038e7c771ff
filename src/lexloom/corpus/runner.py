"""Takes shards through a step, here or on a cluster, passing over those that are finished."""

from dataclasses import dataclass
from threading import Lock

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.local import run_locally
from lexloom.corpus.shards import Shard, Step
from lexloom.progress import ProgressDisplay


@dataclass(frozen=True)
class Runner:
    threads: int
    scheduler: str | None
    progress: bool

    def run(self, step: Step, shards: list[Shard], verb: str = "read") -> list[CorpusCounts]:
        """Each shard's counts. `verb` says in the progress line what happens to the records."""
        earlier = [shard.finished() for shard in shards]
        pending = [shard for shard, counts in zip(shards, earlier, strict=True) if not counts]
        done, lock = len(shards) - len(pending), Lock()
        records = sum(counts.read for counts in earlier if counts)

        def advance(more_records: int, more_shards: int = 0) -> None:
            nonlocal records, done
            with lock:
                records, done = records + more_records, done + more_shards
            status, share = f"{records:,} records {verb}", None
            if len(shards) > 1:
                status = f"{done:,} of {len(shards):,} shards done; {status}"
                share = done / len(shards)
            display.update(status, share)

        with ProgressDisplay(self.progress) as display:
            if self.scheduler is None or not pending:
                new = run_locally(step, pending, self.threads, advance, lambda _: advance(0, 1))
            else:
                from lexloom.corpus.cluster import run_on_cluster

                new = run_on_cluster(step, pending, self.scheduler, lambda c: advance(c.read, 1))
        in_order = iter(new)
        return [counts or next(in_order) for counts in earlier]
