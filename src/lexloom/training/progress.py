"""What a run tells its watcher, and the watcher that shows it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from lexloom.progress import ProgressDisplay

_LONG_RUN = 600  # Seconds, past which the user is pointed to the time limit.
_SETTLED = 3  # Seconds, after which the speed is steady enough to tell the expected time.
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
    def measures(prefix: str) -> str:
        loss, accuracy = record[f"{prefix}loss"], record[f"{prefix}accuracy"]
        return f"loss {loss:.3f}" + ("" if accuracy is None else f", accuracy {accuracy:.1%}")

    validation = "" if record["valid_loss"] is None else f"; validation {measures('valid_')}"
    return f"epoch {record['epoch']}: {measures('')}{validation}"


@contextmanager
def progress_bar() -> Iterator[Watcher]:
    started, announced = 0.0, False

    def show(progress: Progress) -> None:
        nonlocal started, announced
        now = time.monotonic()
        started = started or now
        left = timedelta(seconds=round(progress.seconds_left))
        status = f"epoch {progress.epoch}/{progress.epochs}  loss {progress.loss:.3f}  "
        status += f"{progress.examples_per_second:,.0f} examples/s  {left} left"
        display.update(status, progress.done)
        if not announced and now - started > _SETTLED and progress.seconds_left >= 1:
            announced, long = True, progress.seconds_left > _LONG_RUN
            advice = " To finish sooner, use --time-limit SECONDS." if long else ""
            display.say(f"Expected time: {left} more.{advice}")
        if progress.record and progress.epoch % -(-progress.epochs // _EPOCH_LINES) == 0:
            display.say(describe(progress.record))

    with ProgressDisplay() as display:
        yield show
