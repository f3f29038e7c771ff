"""A language model's settings, worked out from the size of its corpus."""

import math
from typing import Any

SAMPLES = 1024
WARMUP = 0.03


def for_vocabulary(tokens: int) -> dict[str, Any]:
    # Leaving out words seen once teaches the model how often a new word comes. A few pages of
    # text have little else.
    return {"min_count": 2 if tokens >= 5_000 else 1, "max_vocab": 100_000}


def valid_fraction(tokens: int) -> float:
    """Enough to rank epochs, and nothing from a text too short to spare it."""
    return 0.0 if tokens < 5_000 else round(min(0.05, 50_000 / tokens), 8)


def for_network(tokens: int, words: int) -> dict[str, Any]:
    root = math.sqrt(tokens)
    return {
        "context": 4,
        "memory": 0.85,
        "dim": _multiple(min(0.2 * root, words / 4), 16, 32, 192),
        "hidden": _multiple(root, 64, 64, 512),
    }


def for_training(
    options: dict[str, Any], tokens: int, examples: int, parameters: int
) -> dict[str, Any]:
    if options["optimizer"] == "sgd":
        return {
            "batch_size": 64,
            "learning_rate": 0.003,
            "epochs": 10,
            "weight_decay": 0.0,
            "dropout": 0.0,
        }
    return {
        "batch_size": 512,
        "learning_rate": 0.003,
        "epochs": 5,
        "weight_decay": 0.15,
        "dropout": 0.1,
    }


def _multiple(value: float, step: int, low: int, high: int) -> int:
    return min(max(round(value / step) * step, low), high)
