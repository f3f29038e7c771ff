"""The next-word language model."""

from lexloom.models.language_model.model import LanguageModel
from lexloom.models.language_model.scoring import LanguageModelScores

__all__ = ["LanguageModel", "LanguageModelScores"]
