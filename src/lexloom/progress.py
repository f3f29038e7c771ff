"""Shows how far a long job has come: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from threading import Lock
from typing import Any, Self

# Seconds before the first sign of life. In a log, also between lines, since they pile up.
_ON_TERMINAL, _IN_LOG = 0.5, 30.0


class ProgressDisplay:
    """A context manager that writes to standard error, if `shown`. Any thread may call it."""

    def __init__(self, shown: bool = True) -> None:
        self._shown, self._on_terminal = shown, shown and sys.stderr.isatty()
        self._due = time.monotonic() + (_ON_TERMINAL if self._on_terminal else _IN_LOG)
        self._lock = Lock()
        self._bar: Any = None

    def update(self, status: str, done: float | None = None) -> None:
        """`done` is the finished share of the job, if that is known."""
        with self._lock:
            if not self._shown or time.monotonic() < self._due:
                return
            if not self._on_terminal:
                self.say(status)
                return
            self._bar = self._bar or _started_bar()
            total = None if done is None else 1
            self._bar.update(*self._bar.task_ids, description=status, completed=done, total=total)

    def say(self, line: str) -> None:
        """Print a line that stays, above the bar."""
        if self._shown:
            print(line, file=sys.stderr, flush=True)
        if not self._on_terminal:
            self._due = time.monotonic() + _IN_LOG

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()


def _started_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(file=sys.stderr, highlight=False, markup=False, soft_wrap=True)
    columns = BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    bar.add_task("", total=None)
    bar.start()
    return bar
