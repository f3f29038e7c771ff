import pytest

from lexloom.training import clock as training_clock
from lexloom.training.schedule import Schedule


class Clock:
    """Stands in for the real one. Only training steps make it move."""

    seconds_a_step = 2**-7  # Sums of it are exact, so equal runs take equal chunks.

    def __init__(self):
        self.now, self.steps = 0.0, 0


@pytest.fixture
def clock(monkeypatch):
    clock, rates = Clock(), Schedule.rates

    def timed_rates(schedule, shares):
        clock.steps += len(shares)
        clock.now += len(shares) * clock.seconds_a_step
        return rates(schedule, shares)

    monkeypatch.setattr(Schedule, "rates", timed_rates)
    monkeypatch.setattr(training_clock, "now", lambda: clock.now)
    return clock
