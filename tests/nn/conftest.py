import numpy as np
import pytest

from lexloom.training.schedule import Schedule


@pytest.fixture
def constant_rate(monkeypatch):
    """Takes warm-up and decay away, so that the optimizer alone is compared."""
    monkeypatch.setattr(
        Schedule, "rates", lambda self, shares: np.full(len(shares), self.learning_rate)
    )
