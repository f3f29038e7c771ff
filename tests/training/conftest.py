import pytest

from lexloom.models import trainable
from lexloom.training import loop, run
from lexloom.training.schedule import Schedule


class Clock:
    """Stands in for the `time` module. Only training steps make it move."""

    seconds_a_step = 2**-7  # Sums of it are exact, so equal runs take equal chunks.

    def __init__(self):
        self.now, self.steps = 0.0, 0

    def monotonic(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    clock, rates = Clock(), Schedule.rates

    def timed_rates(schedule, shares):
        clock.steps += len(shares)
        clock.now += len(shares) * clock.seconds_a_step
        return rates(schedule, shares)

    monkeypatch.setattr(Schedule, "rates", timed_rates)
    for module in (trainable, run, loop):
        monkeypatch.setattr(module, "time", clock)
    return clock
