"""The learning rate of each step, and how a time limit shortens the run."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Schedule:
    """The rate rises over the `warmup` share of the run, and with `decay` then falls to zero."""

    epochs: int
    learning_rate: float
    warmup: float
    decay: bool
    keep_best: bool
    stop_early: bool
    time_limit: float | None
    fewest_examples: int  # That a run must have time for, unless an epoch has fewer.

    def rates(self, shares: np.ndarray) -> np.ndarray:
        """The rates at these shares of the run."""
        rising = np.minimum(shares / self.warmup, 1) if self.warmup else np.ones(len(shares))
        return self.learning_rate * rising * (np.maximum(1 - shares, 0) if self.decay else 1)


class Pace:
    """Measures this machine's speed. Without a time limit, that never changes what is learned."""

    # Ctrl-C waits for a kernel to return, so each call lasts about this many seconds.
    _CHUNK = 0.1

    def __init__(self, steps_per_epoch: int) -> None:
        self._steps_per_epoch = steps_per_epoch
        self._steps = self._seconds = 0.0
        self.chunk = 1
        self.epoch_end = 0.0  # Seconds that validation and a checkpoint take.

    def record(self, steps: int, seconds: float) -> None:
        # Older chunks fade, so the estimate follows a machine that gets busier.
        self._steps, self._seconds = 0.97 * self._steps + steps, 0.97 * self._seconds + seconds
        self.chunk = max(1, min(8 * self.chunk, int(self._CHUNK * steps / max(seconds, 1e-6))))

    @property
    def step_seconds(self) -> float:
        """A step's time, with its part of what ends an epoch."""
        return max(self._seconds / max(self._steps, 1), 1e-9) + (
            self.epoch_end / self._steps_per_epoch
        )

    def steps_within(self, seconds: float) -> int:
        return max(1, int((seconds - self.epoch_end) / self.step_seconds))
