"""A trained classifier's arrays: how they are made, saved, checked and run over texts."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy import float32

from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.learner import BagLearner
from lexloom.models.classifier.network import Network, all_probabilities
from lexloom.models.classifier.transfer import with_pretrained_words
from lexloom.models.labelling.labels import Label
from lexloom.nn.pooling import POOLINGS, WEIGHTED, folded
from lexloom.options import Rule
from lexloom.runtime.kernel import bound
from lexloom.runtime.threads import available_cores, run_tasks, spans
from lexloom.storage.model_file import ModelFile, strings_array
from lexloom.text.features import Bags, Features
from lexloom.text.inputs import check_texts
from lexloom.text.tokenizer import Tokenizer, encode

Result = TypeVar("Result")

_TASK_CHARACTERS = 2**18  # A task's bytes and rows stay in cache.
_SHARED_CHARACTERS = 2**14  # With less than this for each, waking threads costs more than it saves.
_TASK_PROBABILITIES = 2**20
_SHORT_TEXT = 2**13  # Bytes, up to which a single text is read into buffers that are kept.
_LONGEST_NGRAM = 8
_CALIBRATION = {
    "gain": Rule(float, 0, 1e30),
    "knee": Rule(float, -1e30, 1e30),
    "bend": Rule(float, -1, 1e30),
    "threshold": Rule(float, 0, 1),
}


@dataclass
class Predictor:
    """Each word's row has its subwords folded in, so a known word costs one look-up."""

    features: Features
    network: Network
    classes: list[Label]
    multi_label: bool
    calibration: Calibration  # Its shift is in the bias already.
    prior: np.ndarray
    word_vectors: np.ndarray  # Only where they are not the network's own rows.
    confidence: np.ndarray  # In each word's and phrase's row, if known. It plays no part in labels.
    _idle: list[Callable[[bytes], np.ndarray]] = field(default_factory=list, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    @property
    def rows(self) -> np.ndarray:
        """The table that has a row for every feature."""
        return self.network.evidence if len(self.network.evidence) else self.network.table

    def map(
        self, texts: list[str], threads: int | None, use: Callable[[Bags], Result]
    ) -> list[Result]:
        """`use` the bags of the texts, a stretch at a time and in order."""
        size = check_texts(texts)
        tasks = max(
            -(-size // _TASK_CHARACTERS), len(texts) * len(self.classes) // _TASK_PROBABILITIES, 1
        )
        if size > 2 * _SHARED_CHARACTERS:
            cores = min(threads or available_cores(), size // _SHARED_CHARACTERS)
            tasks = -(-tasks // cores) * cores

        def work(span: tuple[int, int]) -> Result:
            return use(self.features.of_texts(texts[span[0] : span[1]]))

        return run_tasks(work, spans(len(texts), -(-len(texts) // tasks) or 1), threads)

    def probabilities(self, bags: Bags) -> np.ndarray:
        compute, out = self._scorer(bags)
        compute()
        return out

    def _scorer(self, bags: Bags) -> tuple[Callable[[], None], np.ndarray]:
        out = np.empty((len(bags.missing), len(self.classes)), float32)
        pooled = np.empty(len(self.network.output), float32)
        gain, _, knee, bend, _ = map(float32, self.calibration)
        model = self.network, gain, knee, bend, self.prior
        return functools.partial(
            all_probabilities, *model, bags.rows, bags.offsets, bags.missing, pooled, out
        ), out

    def probabilities_of(self, text: str) -> np.ndarray:
        """For one text, with no buffers to make: each thread borrows a set that is lying idle."""
        data = encode(text)
        if len(data) > _SHORT_TEXT:
            return self.probabilities(self.features.of_texts([text]))[0]
        try:
            run = self._idle.pop()
        except IndexError:
            run = self._one_text_runner()
        probabilities = run(data)
        self._idle.append(run)
        return probabilities

    def _one_text_runner(self) -> Callable[[bytes], np.ndarray]:
        read, bags = self.features.reader(1, _SHORT_TEXT, _SHORT_TEXT)
        compute, out = self._scorer(bags)
        buffer, bounds, probabilities = (
            np.empty(_SHORT_TEXT, np.uint8),
            np.zeros(2, np.int64),
            out[0],
        )
        buffer_view, bounds_view = buffer.data, bounds.data
        buffer = buffer[:]
        buffer.flags.writeable = False  # The type that a batch's bytes have.
        read, compute = bound(read, buffer, bounds), bound(compute)

        def run(data: bytes) -> np.ndarray:
            bounds_view[1] = size = len(data)
            buffer_view[:size] = data
            read()
            compute()
            return probabilities.copy()

        return run

    @classmethod
    def of_learner(cls, learner: BagLearner) -> "Predictor":
        features, network, labels = learner.data.features, learner.network, learner.data.labels
        subwords = learner.data.examples.subwords, learner.data.examples.subword_offsets
        word_vectors = np.zeros((0, 0), float32)
        if learner.pretrained:
            features, network, word_vectors = with_pretrained_words(learner)
            subwords = features.subwords_of(features.vocabulary.spellings)
        calibration = learner.calibration()
        # What is saved in 16 bits is rounded here, so that a loaded model predicts the same.
        weights = _rounded(np.sqrt(folded(network.mass[:, None], *subwords)[:, 0]))
        network = network._replace(
            evidence=_rounded(folded(network.evidence, *subwords)),
            table=folded(network.table, *subwords),
            bias=network.bias + float32(calibration.shift / calibration.gain),
            mass=weights**2,
        )
        weights = learner.data.examples.weights
        prior = np.bincount(labels.ids, weights[labels.owners]) / weights.sum(dtype=float)
        prior = np.minimum(prior, 1) if labels.listed else prior / prior.sum()
        classes, prior = labels.classes, prior.astype(float32)
        confidence = np.zeros(0, float32)
        if network.pooling == WEIGHTED and not learner.pretrained:
            confidence = _rounded(learner.counts.confidence())
        decision = labels.listed, calibration._replace(shift=0.0), prior
        return cls(features, network, classes, *decision, word_vectors, confidence)

    def export(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        features, network = self.features, self.network
        header = {
            "labels": self.classes,
            "multi_label": self.multi_label,
            **{name: getattr(self.calibration, name) for name in _CALIBRATION},
            "missing_mass": float(network.missing_mass),
            "shortest_subword": features.shortest_subword,
        }
        return header, {
            "words": strings_array(features.vocabulary.words),
            "phrases": features.phrases.T,
            "subwords": features.subwords.T,
            "weights": _short(np.sqrt(network.mass)),
            "evidence": _short(network.evidence),
            "table": network.table,
            "output": network.output,
            "bias": network.bias,
            "prior": self.prior,
            "word_vectors": self.word_vectors,
            "confidence": _short(self.confidence),
        }

    @classmethod
    def of_file(
        cls, file: ModelFile, options: Mapping[str, Any], tokenizer: Tokenizer
    ) -> "Predictor":
        header, words = file.header["model"], file.strings("words")
        classes, multi_label = header["labels"], bool(header["multi_label"])
        if (
            type(classes) is not list
            or set(map(type, classes)) not in ({str}, {int}, {bool})
            or len(set(classes)) < max(len(classes), 2)
        ):
            raise ValueError("its labels are not two or more different ones of one type")
        ngrams = [file.array(name, np.int32, None, None).T for name in ("phrases", "subwords")]
        for symbols, limit in zip(ngrams, (len(words), 0x110000), strict=True):
            if (
                not bool(len(symbols)) <= symbols.shape[1] <= _LONGEST_NGRAM
                or ((symbols < -1) | (symbols >= limit)).any()
            ):
                raise ValueError("its n-grams are out of range")
        shortest = Rule(int, 1, _LONGEST_NGRAM).check(
            "shortest_subword", header["shortest_subword"]
        )
        features = Features(tokenizer, words, ngrams[0], ngrams[1], shortest, options)

        units = 1 if len(classes) == 2 and not multi_label else len(classes)
        evidence = file.array("evidence", float32, None, units)
        output = file.array("output", float32, None, units)
        table = file.array("table", float32, len(features) if len(output) else 0, len(output))
        if len(evidence) != (0 if len(output) else len(features)) or not words:
            raise ValueError("it does not have one row for each feature")
        word_vectors = file.array("word_vectors", float32, None, None)
        confidence = file.array("confidence", float32, None)
        if len(word_vectors) not in (0, len(words)) or len(confidence) not in (
            0,
            features.first_subword,
        ):
            raise ValueError("it does not have one vector for each word")
        network = Network(
            evidence,
            table,
            output,
            file.array("bias", float32, units),
            file.array("weights", float32, len(features)) ** 2,
            float32(Rule(float, 0, 1e30).check("missing_mass", header["missing_mass"])),
            POOLINGS.index(options["pooling"]),
            units == 1 or multi_label,
        )
        calibration = Calibration(
            **{name: rule.check(name, header[name]) for name, rule in _CALIBRATION.items()}
        )
        prior = file.array("prior", float32, len(classes))
        decision = multi_label, calibration, prior
        return cls(features, network, list(classes), *decision, word_vectors, confidence)


def _fits_16_bits(values: np.ndarray) -> bool:
    return bool(max(values.max(initial=0), -values.min(initial=0)) < np.finfo(np.float16).max)


def _short(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float16) if _fits_16_bits(values) else values


def _rounded(values: np.ndarray) -> np.ndarray:
    """Round in place to what `_short` will keep."""
    if _fits_16_bits(values):
        for block in np.array_split(values, values.size // 2**16 + 1):
            block[...] = block.astype(np.float16)
    return values
