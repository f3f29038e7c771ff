"""Runs a trained classifier over texts: many on all threads, or one in microseconds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.bag.known_features import mark_known
from lexloom.models.bag.network import BagNetwork, all_logits
from lexloom.models.classifier.calibration import Calibration, scale_logits, to_probabilities
from lexloom.models.classifier.fitted import Fitted
from lexloom.models.labelling.decisions import NO_THRESHOLD, DecisionRule, mark_chosen
from lexloom.models.labelling.log_odds import softmax_log_odds
from lexloom.models.protocols import Predictions
from lexloom.runtime.kernel import bound, kernel
from lexloom.runtime.vector import copy
from lexloom.text.encoding import encode
from lexloom.text.features import Bags
from lexloom.wasm.program import (
    MAX_BYTES,
    OUT_OF_RANGE,
    Buffers,
    Program,
    Step,
    accept_text,
    give,
    rank,
)

_SHORT_TEXT = 2**13  # Bytes, up to which a single text is read into buffers that are kept.


class Predictor:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted = fitted
        self._idle: list[Callable[[bytes], np.ndarray]] = []

    def __reduce__(self) -> Any:
        return Predictor, (self.fitted,)

    def predictions(self, texts: list[str]) -> Predictions:
        bags, known = self.fitted.read(texts)
        log_odds = partial(self._log_odds, bags)
        return Predictions(self.probabilities(bags), bags.known_words, known, log_odds)

    def _log_odds(self, bags: Bags) -> np.ndarray:
        fitted = self.fitted
        scores = fitted.network.logits(bags, len(fitted.classes))
        scale_logits(fitted.calibration, scores.ravel())
        return scores if fitted.multi_label else softmax_log_odds(scores)

    def probabilities(self, bags: Bags) -> np.ndarray:
        out = np.empty((len(bags.missing), len(self.fitted.classes)), float32)
        _probabilities(*self._arguments(bags, out))
        return out

    def _arguments(self, bags: Bags, out: np.ndarray) -> tuple[Any, ...]:
        fitted, buffers = self.fitted, (bags, self.fitted.network.room_for_pooled(), out)
        return fitted.network, fitted.calibration, fitted.multi_label, fitted.prior, *buffers

    def probabilities_of(self, text: str) -> np.ndarray:
        """For one text, with no buffers to make: each thread borrows a set that is lying idle."""
        data = encode(text)
        if len(data) > _SHORT_TEXT:
            return self.probabilities(self.fitted.features.of_texts([text]))[0]
        try:
            run = self._idle.pop()
        except IndexError:
            run = self._one_text_runner()
        probabilities = run(data)
        self._idle.append(run)
        return probabilities

    def _one_text_runner(self) -> Callable[[bytes], np.ndarray]:
        read, bags = self.fitted.features.reader(1, _SHORT_TEXT, _SHORT_TEXT)
        out = np.empty((1, len(self.fitted.classes)), float32)
        compute, probabilities = bound(_probabilities, *self._arguments(bags, out)), out[0]
        buffer, bounds = np.empty(_SHORT_TEXT, np.uint8), np.zeros(2, np.int64)
        buffer_view, bounds_view = buffer.data, bounds.data
        read = bound(read, buffer, bounds)

        def run(data: bytes) -> np.ndarray:
            bounds_view[1] = size = len(data)
            buffer_view[:size] = data
            read()
            compute()
            return probabilities.copy()

        return run

    def program(self, rule: DecisionRule) -> Program:
        fitted, labels = self.fitted, self.fitted.classes
        buffers, out = Buffers.room_for(len(labels)), np.empty((1, len(labels)), float32)
        text, known, chosen = buffers[:2], np.empty(1, bool), np.empty(out.shape, bool)
        read, bags = fitted.features.reader(1, MAX_BYTES, MAX_BYTES, cached=False)
        scoring: list[Step] = [
            partial(accept_text, buffers),
            partial(read, *text),
            partial(_probabilities, *self._arguments(bags, out)),
        ]
        marking = partial(mark_known, fitted.known, bags, *text, known)
        functions: dict[str, list[Step]] = {
            "probabilities": [*scoring, partial(give, out[0], buffers)],
            "classify": [*scoring, partial(rank, out[0], buffers)],
            "predict": [*scoring, marking, partial(_decide, rule, out, known, chosen, buffers)],
        }
        if any(isinstance(label, int) and abs(label) > 2**53 for label in labels):
            labels = list(map(str, labels))  # JavaScript would round them.
        stored, setup = fitted.features.rebuilding()
        info = {"labels": labels, "multi_label": fitted.multi_label}
        weights = fitted.network, fitted.prior, fitted.known
        return Program(info, buffers, [stored, weights], setup, functions)


@kernel
def _probabilities(
    network: BagNetwork,
    calibration: Calibration,
    multi_label: bool,
    prior: np.ndarray,
    bags: Bags,
    pooled: np.ndarray,
    out: np.ndarray,
) -> None:
    """A row of `out` for each text, with a column for each label. An empty bag gets the prior."""
    all_logits(network, bags, pooled, out)
    to_probabilities(calibration, multi_label, out)
    for text in range(len(out)):
        if bags.offsets[text] == bags.offsets[text + 1]:
            copy(prior, out[text])


@kernel
def _decide(
    rule: DecisionRule,
    probabilities: np.ndarray,
    known: np.ndarray,
    chosen: np.ndarray,
    buffers: Buffers,
    threshold: float,
) -> int:
    """An export's answer to `predict`: the chosen labels, likeliest first."""
    if not (0 <= threshold <= 1 or threshold == NO_THRESHOLD):
        return OUT_OF_RANGE
    mark_chosen(rule, probabilities, known, chosen, threshold)
    scores = probabilities[0]
    for label in range(len(scores)):
        scores[label] = scores[label] if chosen[0, label] else -1
    return rank(scores, buffers, len(scores))
