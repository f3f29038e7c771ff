"""The text classifier."""

from lexloom.models.classifier.model import TextClassifier
from lexloom.models.classifier.scores import ClassifierScores

__all__ = ["ClassifierScores", "TextClassifier"]
