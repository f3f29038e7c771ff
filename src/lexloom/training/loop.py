"""The training loop of every model. It moves in chunks, and can stop and resume between any two."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.signals import uninterrupted
from lexloom.training import clock
from lexloom.training.checkpoints import Checkpoints
from lexloom.training.checks import diverged
from lexloom.training.progress import Progress, Watcher
from lexloom.training.schedule import Pace, Schedule

# Epochs with no better validation loss, after which a run of unstated length stops.
PATIENCE = 3
_FEWEST_STEPS = 10
SECONDS_BETWEEN_SAVES = 60.0
# What follows the last epoch cannot be saved midway, so more work than this is saved before it.
_SECONDS_AT_RISK = 2.0
# The length of a layer's weights, past which the product of four layers could overflow.
_LARGEST_LAYER = 1e8


class Learner(Protocol):
    """A network with its data. All that training changes is in `weights`, `state` and `tally`.

    One whose answers are never simply right or wrong sets `accuracy` to False.
    """

    schedule: Schedule
    steps_per_epoch: int
    examples_per_epoch: int
    finishing_share: float  # The steps of `finish`, as a share of those before it.
    weights: dict[str, np.ndarray]
    state: dict[str, np.ndarray]
    tally: np.ndarray  # A row for each shard: summed loss, correct answers, examples.

    @property
    def settings(self) -> tuple[NamedTuple, ...]:
        """What was worked out for the options that were left open."""

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        """The outcome depends on the steps' numbers and rates, never on how they are chunked."""

    def validate(self) -> tuple[float, float | None] | None:
        """Loss and accuracy on the validation data, if there is any."""

    def finish(self, epochs: int) -> None:
        """Called once, with the best weights in place, which took this many epochs."""


@dataclass
class Cursor:
    step: int = 0
    done: float = 0.0  # Share of the schedule.
    seconds: float = 0.0  # Counted only under a time limit, so that other runs' files repeat.
    best_epoch: int = 0
    recorded_step: int = 0
    stopped: str | None = "interrupted"  # Why the run ended, as far as it has.
    history: list[dict[str, Any]] = field(default_factory=list)


class Loop:
    def __init__(self, learner: Learner, checkpoints: Checkpoints, watcher: Watcher | None) -> None:
        self.learner, self.schedule = learner, learner.schedule
        self.checkpoints, self.watcher = checkpoints, watcher
        self.cursor = Cursor()
        self._best = {name: np.zeros(w.shape, w.dtype) for name, w in learner.weights.items()}
        self._pace = Pace(learner.steps_per_epoch)
        self._total = self.schedule.epochs * learner.steps_per_epoch

    def run(self, seconds_spent: float) -> None:
        """Train to the end. `seconds_spent`, on reading the data, count against a time limit."""
        self._reading = seconds_spent
        if saved := self.checkpoints.restore(self._arrays()):
            self.cursor = Cursor(**saved)
        elif self.schedule.time_limit:
            self.cursor.seconds = seconds_spent
        try:
            self._train()
        except (KeyboardInterrupt, SystemExit):
            if self.checkpoints.destination.partial and self.cursor.step:
                self._save()
            raise
        if self.cursor.best_epoch < len(self.cursor.history):
            _copy(self._best, self.learner.weights)
        self.learner.finish(self.cursor.best_epoch)
        self._check_size(self.learner.weights.values(), _LARGEST_LAYER)

    def _train(self) -> None:
        cursor, destination = self.cursor, self.checkpoints.destination
        self.learner.take_steps(cursor.step, np.zeros(0))  # Compiles, where Ctrl-C can stop it.
        if self.schedule.time_limit:
            self._validate()  # Its time must be known before the last one is due.
        self._started = clock.now() - cursor.seconds - self._pace.epoch_end
        last_save = clock.now()
        while True:
            at_boundary = cursor.step % self.learner.steps_per_epoch == 0 or cursor.done >= 1
            if at_boundary and cursor.recorded_step < cursor.step:
                self._end_epoch()
            if cursor.done >= 1:
                at_risk = clock.now() - last_save > _SECONDS_AT_RISK
                if at_risk and destination.partial and not destination.folder:
                    self._save()
                return
            self._take_chunk()
            if cursor.done >= 1 and self.schedule.time_limit:
                self._check_time_was_enough(self.schedule.time_limit)
            self._report(None)
            if destination.partial and clock.now() - last_save > SECONDS_BETWEEN_SAVES:
                self._save()
                last_save = clock.now()

    def _check_time_was_enough(self, limit: float) -> None:
        steps, per_epoch = self.cursor.step, self.learner.steps_per_epoch
        share = min(self.schedule.fewest_examples / self.learner.examples_per_epoch, 1)
        if steps < min(max(share * per_epoch, _FEWEST_STEPS), self._total):
            raise LexloomError(
                Option("time_limit", limit),
                f" left no time to learn. Reading the data took {self._reading:.1f} s, and then "
                f"{steps:,} of {self._total:,} steps fitted in. Give a longer limit, or less data.",
            )

    def _steps_left(self) -> int:
        steps = self._total - self.cursor.step
        if limit := self.schedule.time_limit:
            seconds = limit / (1 + self.learner.finishing_share) - self.cursor.seconds
            steps = min(steps, self._pace.steps_within(seconds))
        return steps if self.cursor.done < 1 else 0

    def _take_chunk(self) -> None:
        cursor, per_epoch, left = self.cursor, self.learner.steps_per_epoch, self._steps_left()
        steps = min(self._pace.chunk, per_epoch - cursor.step % per_epoch, left)
        if self.schedule.time_limit:
            shares = cursor.done + (1 - cursor.done) * (np.arange(steps) + 0.5) / left
            done = cursor.done + (1 - cursor.done) * steps / left
        else:
            shares = (cursor.step + np.arange(steps) + 0.5) / self._total
            done = (cursor.step + steps) / self._total
        before = clock.now()
        with uninterrupted():
            self.learner.take_steps(cursor.step, self.schedule.rates(shares))
            self._check_size([self.learner.tally])
            cursor.step, cursor.done = cursor.step + steps, 1.0 if steps == left else done
            if cursor.done >= 1:
                cursor.stopped = "finished" if cursor.step == self._total else "time limit"
        self._pace.record(steps, clock.now() - before)
        if self.schedule.time_limit:
            cursor.seconds = clock.now() - self._started

    def _validate(self) -> tuple[float, float | None] | None:
        before = clock.now()
        scores = self.learner.validate()
        self._pace.epoch_end = clock.now() - before
        return scores

    def _end_epoch(self) -> None:
        cursor, history = self.cursor, self.cursor.history
        self._check_size(self.learner.weights.values(), _LARGEST_LAYER)
        valid_loss, valid_accuracy = self._validate() or (None, None)
        self._check_size([np.array(valid_loss or 0.0)])
        loss, correct, seen = self.learner.tally.sum(axis=0)[:3].tolist()
        record = {
            "epoch": len(history) + 1,
            "loss": loss / (seen or 1),
            "accuracy": correct / (seen or 1) if getattr(self.learner, "accuracy", True) else None,
            "valid_loss": valid_loss,
            "valid_accuracy": valid_accuracy,
        }
        with uninterrupted():
            history.append(record)
            self.learner.tally[...] = 0
            cursor.recorded_step = cursor.step
            best = history[cursor.best_epoch - 1]["valid_loss"] if cursor.best_epoch else math.inf
            ranked = valid_loss is not None and self.schedule.keep_best
            if not ranked or record["valid_loss"] <= best:
                cursor.best_epoch = len(history)
                if ranked and cursor.done < 1:
                    _copy(self.learner.weights, self._best)
            elif self.schedule.stop_early and len(history) - cursor.best_epoch >= PATIENCE:
                cursor.done, cursor.stopped = 1.0, "no improvement"
            if self.checkpoints.destination.folder:
                self._save(epoch=len(history))
        self._report(record)

    def _arrays(self) -> dict[str, np.ndarray]:
        groups = {"weights": self.learner.weights, "state": self.learner.state, "best": self._best}
        named = {f"{key}/{name}": a for key, group in groups.items() for name, a in group.items()}
        return named | {"tally": self.learner.tally}

    def _save(self, epoch: int = 0) -> None:
        with uninterrupted():
            self._check_size(self.learner.weights.values(), _LARGEST_LAYER)
            self._check_size(self.learner.state.values())
            self.checkpoints.save(asdict(self.cursor), self._arrays(), epoch)

    def _check_size(self, arrays: Iterable[np.ndarray], largest: float = 1e18) -> None:
        with np.errstate(all="ignore"):
            sound = all(np.vdot(values, values) <= largest**2 for values in arrays)
        if not sound:
            raise diverged(self.schedule.learning_rate)

    def _report(self, record: dict[str, Any] | None) -> None:
        if not self.watcher:
            return
        per_epoch, left = self.learner.steps_per_epoch, self._steps_left()
        loss, _, seen = self.learner.tally.sum(axis=0)[:3]
        self.watcher(
            Progress(
                epoch=-(-self.cursor.step // per_epoch),
                epochs=-(-(self.cursor.step + left) // per_epoch),
                done=self.cursor.done,
                loss=record["loss"] if record else float(loss / (seen or 1)),
                examples_per_second=(
                    self.learner.examples_per_epoch / per_epoch / self._pace.step_seconds
                ),
                seconds_left=left * self._pace.step_seconds,
                record=record,
            )
        )


def _copy(sources: dict[str, np.ndarray], targets: dict[str, np.ndarray]) -> None:
    for name, target in targets.items():
        target[...] = sources[name]
