"""What a run tells its watcher, and the bar that shows it on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

_LONG_RUN = 600  # Seconds, past which the user is pointed to the time limit.
_SETTLED = 3  # Seconds, after which the speed is steady enough to tell the expected time.
_LINE_EVERY = 30  # Seconds between lines when standard error is not a terminal.
_EPOCH_LINES = 20


@dataclass(frozen=True)
class Progress:
    epoch: int
    epochs: int
    done: float  # Share of the whole run.
    loss: float
    examples_per_second: float
    seconds_left: float
    record: dict[str, Any] | None  # The history's new record, when an epoch has just ended.


Watcher = Callable[[Progress], None]


def describe(record: dict[str, Any]) -> str:
    line = f"epoch {record['epoch']}: loss {record['loss']:.3f}, accuracy {record['accuracy']:.1%}"
    if record["valid_loss"] is not None:
        line += f"; validation loss {record['valid_loss']:.3f}"
        line += f", accuracy {record['valid_accuracy']:.1%}"
    return line


@contextmanager
def progress_bar() -> Iterator[Watcher]:
    """A bar on standard error; in a log file, a line now and then."""
    from rich import progress as widgets
    from rich.console import Console

    console = Console(file=sys.stderr, highlight=False, markup=False, soft_wrap=True)
    columns = widgets.BarColumn(bar_width=20), widgets.TextColumn("{task.description}")
    bar = widgets.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1)
    started = last_line = 0.0
    announced = False

    def show(progress: Progress) -> None:
        nonlocal started, last_line, announced
        now = time.monotonic()
        if not started:
            started = last_line = now
            if console.is_terminal:
                bar.start()
        left = timedelta(seconds=round(progress.seconds_left))
        status = f"epoch {progress.epoch}/{progress.epochs}  loss {progress.loss:.3f}  "
        status += f"{progress.examples_per_second:,.0f} examples/s  {left} left"
        bar.update(task, completed=progress.done, description=status)
        if not announced and now - started > _SETTLED and progress.seconds_left >= 1:
            announced, long = True, progress.seconds_left > _LONG_RUN
            advice = " To finish sooner, use --time-limit SECONDS." if long else ""
            console.print(f"Expected time: {left} more.{advice}")
        if progress.record and progress.epoch % -(-progress.epochs // _EPOCH_LINES) == 0:
            console.print(describe(progress.record))
            last_line = now
        elif not console.is_terminal and now - last_line > _LINE_EVERY:
            console.print(status)
            last_line = now

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
