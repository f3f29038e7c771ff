"""A regressor's settings, worked out from the shape of its data."""

from typing import Any

from lexloom.models.bag.defaults import DataSettings, TextShape
from lexloom.models.bag.weighting import Weighting
from lexloom.training.run import GradientSettings, Run

# How much more a feature weighs for each standard deviation by which its texts' mean score is off
# the overall mean, and the additive smoothing of that mean, in texts.
BOOST, SMOOTHING = 2.0, 2.0
HUBER_DELTA = 1.5  # In standard deviations.


def weighting(shape: TextShape) -> Weighting:
    return Weighting(idf_power=1, phrase=0.85, subword=1.2 * shape.subword_weight(), missing=0.7)


def settle(run: Run[Any], shape: TextShape) -> tuple[DataSettings, GradientSettings]:
    fraction = round(min(0.3, 3000 / shape.texts), 8)  # Enough for the slope, within about 3%.
    epochs = run.choose("epochs", min(max(round(150 / shape.texts**0.5), 3), 8))
    # The epochs' summed rate acts as the inverse of a ridge penalty. More text needs a lower one.
    summed = min(max(15 / shape.texts**0.25, 0.6), 1.8)
    rate = min(max(summed / epochs, 0.02), 0.5)
    optimizer = run.options.optimizer
    batch_size = run.choose("batch_size", 32 if optimizer == "adamw" else 1)
    rate *= min(16 / batch_size, 1) if optimizer == "auto" else 0.25
    descent = GradientSettings(optimizer, batch_size, epochs, rate, 0.0, 0.0)
    return run.settle(shape.settings(fraction)), run.settle(descent)
