"""The public face of the language model."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from lexloom.datasets.windows import check_windows
from lexloom.errors import LexloomError
from lexloom.models.language_model import data, layers
from lexloom.models.language_model.learner import NextWordLearner
from lexloom.models.language_model.lexicon import EncodedTexts, Lexicon
from lexloom.models.language_model.next_word import NextWord, likeliest
from lexloom.models.language_model.ngrams import Ngrams, read_ngrams
from lexloom.models.language_model.options import LanguageModelOptions
from lexloom.models.language_model.scoring import scores
from lexloom.models.language_model.scoring.flaws import find_flaws
from lexloom.models.language_model.scoring.probabilities import Scorer
from lexloom.models.language_model.scoring.scores import LanguageModelScores
from lexloom.models.language_model.windows import Windows
from lexloom.models.pretrained import carry_over
from lexloom.models.protocols import Fluency, Result
from lexloom.models.text_vectors import TextVectors, word_features
from lexloom.models.trainable import TrainableModel
from lexloom.options import Rule, whole_number
from lexloom.storage.model_file import ModelFile, strings_array
from lexloom.text.inputs import batches, check_text, map_chunks
from lexloom.text.joining import join_tokens
from lexloom.text.vocabulary import LINE_END, Vocabulary
from lexloom.training.run import Run, RunOptions
from lexloom.vectors import WordVectors
from lexloom.wasm.program import Program

_BATCH_CHARACTERS = 2**22
_LEAST_GAIN = 0.02  # Nats a token. Chance alone can give this much.

_log = logging.getLogger("lexloom")


@dataclass(kw_only=True, eq=False, repr=False)
class LanguageModel(LanguageModelOptions, TrainableModel):
    """Predicts each next word from the words before it, and so learns a vector for each word."""

    kind: ClassVar[str] = "language_model"
    _QUANTIZED: ClassVar[tuple[str, ...]] = ("table", "output", "hidden_weights", "projection")

    def fit(
        self, texts: Iterable[str], valid: Iterable[str] | None = None, **run: Unpack[RunOptions]
    ) -> Self:
        """Learn from texts, each line of which is one sequence. They are read once and not kept."""
        started = Run.start(self, texts, **run)
        return self._fit(started, data.from_texts(started, texts, valid))

    def fit_windows(
        self,
        inputs: ArrayLike,
        targets: ArrayLike,
        vocab: Iterable[str],
        valid: tuple[ArrayLike, ArrayLike] | None = None,
        **run: Unpack[RunOptions],
    ) -> Self:
        """Learn from rows of word ids, each with the id of its next word; ids index `vocab`."""
        started = Run.start(self, inputs, **run)
        return self._fit(started, data.from_windows(started, inputs, targets, vocab, valid))

    def _fit(self, run: Run[Any], examples: data.TrainingData) -> Self:
        train, valid, learner = examples.windows, examples.valid, NextWordLearner(run, examples)
        learned = [train.stream, train.targets, examples.lexicon.vocabulary.spellings.keys]
        if learner.design.word_classes > 1:  # A resumed run works them out again.
            learned.append(learner.classes)
        held_out = [valid.windows.stream, valid.windows.targets] if valid else []
        identity: dict[str, Any] = {"training data": learned, "validation data": held_out}
        self._train(run, learner, examples.summary, identity)
        for cached in "_text_vectors", "_next_word":  # Those of an earlier fit.
            vars(self).pop(cached, None)
        if valid:
            self._warn_unless_better(scores.unigram_entropy(examples.counts, valid))
        return self

    def _warn_unless_better(self, unigram_entropy: float) -> None:
        loss = self.history_[self.best_epoch_ - 1]["valid_loss"]
        if loss > unigram_entropy - _LEAST_GAIN:
            _log.warning(
                "The model has learned nothing of word order: its validation perplexity is %.4g, "
                "and the words' frequencies alone give %.4g. Train for longer or on more text, "
                "and check that the text is running prose, like the validation data.",
                *np.exp(np.minimum([loss, unigram_entropy], scores.LARGEST_POWER)),
            )

    def evaluate(self, texts: Iterable[str]) -> LanguageModelScores:
        """Each line starts afresh and its end is predicted too. Empty ones are passed over."""
        self._require_fitted()
        lexicon, remaining = self._lexicon, batches(texts, _BATCH_CHARACTERS)
        parts = (lexicon.encode(lexicon.split(batch), skip_empty=True) for batch in remaining)
        return scores.evaluate(self._scorer, parts, self.threads)

    def evaluate_windows(self, inputs: ArrayLike, targets: ArrayLike) -> LanguageModelScores:
        """Ids index this model's own words, `vocabulary_`."""
        self._require_fitted()
        if self.options_["memory"] or self.options_["ngrams"] > 1:
            raise LexloomError(
                "This model has a memory of each line's earlier words, which windows lack. "
                "Evaluate it on text, or train with memory=0."
            )
        rows = check_windows(inputs, targets, self._lexicon.size, self.options_["context"])
        encoded = EncodedTexts.of_windows(Windows.of_rows(*rows))
        return scores.evaluate(self._scorer, [encoded], self.threads)

    def perplexity(self, texts: Iterable[str]) -> np.ndarray:
        """One value for each text, over all its lines: the lower, the more like the training."""

        def score(batch: list[str], threads: int | None) -> np.ndarray:
            encoded = self._lexicon.encode(self._lexicon.split(batch))
            return scores.perplexities(self._scorer, encoded, threads)

        return np.concatenate(self._map_batches(score, texts))

    def fluency(self, texts: Iterable[str]) -> Fluency:
        """Each text's perplexity and known words, and what keeps it from passing as fluent."""

        def score(batch: list[str], threads: int | None) -> Fluency:
            lines = self._lexicon.split(batch)
            encoded = self._lexicon.encode(lines)
            return Fluency(
                scores.perplexities(self._scorer, encoded, threads),
                self._lexicon.known_words(encoded),
                find_flaws(batch, lines, encoded),
            )

        perplexity, known_words, flaws = zip(*self._map_batches(score, texts), strict=True)
        joined = {reason: np.concatenate([part[reason] for part in flaws]) for reason in flaws[0]}
        return Fluency(np.concatenate(perplexity), np.concatenate(known_words), joined)

    def known_words(self, texts: Iterable[str]) -> np.ndarray:
        """How many words of each text the model has a vector for."""

        def count(batch: list[str], threads: int | None) -> np.ndarray:
            return self._lexicon.known_words(self._lexicon.encode(self._lexicon.split(batch)))

        return np.concatenate(self._map_batches(count, texts))

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        """A weighted mean of each text's word vectors, of length 1; zeros if no word is known."""
        return self._text_vectors.embed(texts, self.threads)

    @cached_property
    def _text_vectors(self) -> TextVectors:
        vectors = self.vectors
        return TextVectors(word_features(self._tokenizer, vectors.words), vectors.matrix)

    def _map_batches(
        self, work: Callable[[list[str], int | None], Result], texts: Iterable[str]
    ) -> list[Result]:
        """At least one result. Threads take a chunk of texts each, or share a lone one."""
        self._require_fitted()

        def score(whole: int, chunk: list[str]) -> Result:
            return work(chunk, self.threads if len(chunk) == whole else 1)

        results = []
        for batch in [texts] if type(texts) is list else batches(texts, _BATCH_CHARACTERS):
            results += map_chunks(batch, self.threads, partial(score, len(batch)))
        return results or [work([], 1)]

    def log_probabilities(self, text: str) -> list[tuple[str, float]]:
        """Each token, and each line's end, with the natural log of its probability."""
        self._require_fitted()
        lines = self._lexicon.split([check_text(text)])
        encoded = self._lexicon.encode(lines)
        logs = self._scorer.log_probabilities(encoded, self.threads)
        ends = np.unique(lines.offsets)[1:] if lines.offsets[-1] else 0
        tokens = np.insert(np.array(self.tokenize(text), object), ends, LINE_END)
        scored = encoded.windows.targets >= 0
        return list(zip(tokens[scored].tolist(), logs[scored].tolist(), strict=True))

    @property
    def vocabulary_(self) -> list[str]:
        """The words that the model can predict, in the order of their ids."""
        self._require_fitted()
        return self._lexicon.words[: self._lexicon.size]

    def suggest(
        self, text: str, k: int = 5, prefix: str = "", *, rare_words: bool = False
    ) -> list[tuple[str, float]]:
        """The `k` likeliest next words that start with `prefix`. "</s>" is the end of the line.

        Words and n-grams that few training texts hold are left out, unless `rare_words` is set.
        """
        self._require_fitted()
        k, next_word = whole_number("k", k), self._next_word
        probabilities = next_word.probabilities(next_word.read(check_text(text)), rare_words)
        if check_text(prefix, "prefix"):
            next_word.keep_prefixed(prefix, probabilities)
        words = likeliest(probabilities, k).tolist()
        return [(self._lexicon.words[word], probabilities.item(word)) for word in words]

    def generate(
        self,
        text: str = "",
        max_words: int = 20,
        temperature: float = 0.8,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        *,
        rare_words: bool = False,
    ) -> str:
        """`text` and its continuation to the end of the line. Temperature 0 takes the likeliest.

        Each word is drawn from the `top_k` likeliest, and from as many as make up `top_p`.
        """
        self._require_fitted()
        max_words, lexicon = whole_number("max_words", max_words), self._lexicon
        temperature = Rule(float).check("temperature", temperature)
        top_k = lexicon.size if top_k is None else whole_number("top_k", top_k)
        top_p = 1.0 if top_p is None else Rule(float, 0, 1).check("top_p", top_p)
        random = np.random.default_rng(seed if seed is None else whole_number("seed", seed, 0))
        line, words = self._next_word.read(check_text(text)), list[str]()
        while len(words) < max_words:
            probabilities = self._next_word.probabilities(line, rare_words)
            if not words and lexicon.line_end >= 0:
                probabilities[lexicon.line_end] = -1  # A continuation has at least one word.
            if probabilities.max() < 0:
                break
            word = _draw(probabilities, temperature, top_k, top_p, random)
            if word == lexicon.line_end:
                break
            line[:-1] = [*line[1:-1], word]
            words.append(lexicon.words[word])
        if lexicon.tokenizer.name == "unicode":
            return join_tokens(text, words)
        # Only spaces part these tokens, so attached punctuation would read back as a new word.
        return text + " " * bool(words and text[-1:].strip()) + " ".join(words)

    @cached_property
    def _next_word(self) -> NextWord:
        return NextWord(self._lexicon, self._scorer.network, self._scorer.ngrams, self._shareable)

    def _program(self) -> Program:
        self._require_fitted()
        return self._next_word.program()

    def _vocabulary(self) -> Vocabulary:
        return self._lexicon.vocabulary

    def _word_vectors(self) -> WordVectors:
        lexicon = self._lexicon
        rows = np.setdiff1d(np.arange(len(lexicon.words)), [lexicon.line_end, lexicon.unknown])
        return WordVectors([lexicon.words[row] for row in rows], self._scorer.network.table[rows])

    def _describe(self) -> dict[str, Any]:
        parameters = sum(layer.size for layer in self._layers.values())
        return {"parameters": parameters, "vocabulary_size": len(self._lexicon.words)}

    def _adopt(self, learner: NextWordLearner) -> None:
        lexicon, arrays = learner.data.lexicon, learner.model_layers()
        if pretrained := learner.pretrained:
            table = arrays["table"]
            arrays["table"] = np.concatenate([table, carry_over(pretrained, table)])
            words = lexicon.words + pretrained.extra_words
            lexicon = Lexicon(lexicon.tokenizer, words, lexicon.size, lexicon.left_out)
        self._assemble(lexicon, arrays, learner.classes, learner.ngrams)

    def _assemble(
        self, lexicon: Lexicon, arrays: dict[str, np.ndarray], classes: np.ndarray, ngrams: Ngrams
    ) -> None:
        self._lexicon, self._layers = lexicon, arrays
        design = layers.Architecture.of(self.options_)
        self._scorer = Scorer(layers.assemble(design, arrays, classes), ngrams)

    def _export(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        lexicon = self._lexicon
        header = {"predicted_words": lexicon.size, "left_out_words": lexicon.left_out}
        arrays = {
            "words": strings_array(lexicon.words),
            **self._layers,
            **self._scorer.ngrams.arrays(),
        }
        if self.options_["word_classes"] > 1:
            arrays["word_classes"] = self._scorer.network.classes.of_word
        return header, arrays

    def _restore(self, file: ModelFile) -> None:
        options, header, words = self.options_, file.header["model"], file.strings("words")
        size = Rule(int, 1, len(words)).check("predicted_words", header["predicted_words"])
        design = layers.Architecture.of(options)
        arrays = {
            name: file.array(name, np.float32, *map(int, shape))
            for name, shape in layers.shapes(design, size, len(words)).items()
        }
        left_out = header["left_out_words"]
        if left_out is None and options["ngrams"] > 1:
            raise ValueError("it has n-grams, but no line end")
        left_out = None if left_out is None else whole_number("left_out_words", left_out, 0)
        classes = np.zeros(size, np.int32)
        if options["word_classes"] > 1:
            classes = file.array("word_classes", np.int32, size)
        if not np.array_equal(np.unique(classes), np.arange(options["word_classes"])):
            raise ValueError("word_classes does not put a word in each class, and none outside")
        ngrams = read_ngrams(file, size, options["ngrams"])
        self._assemble(Lexicon(self._tokenizer, words, size, left_out), arrays, classes, ngrams)


def _draw(
    chances: np.ndarray, temperature: float, top_k: int, top_p: float, random: np.random.Generator
) -> int:
    """A word whose chance is negative is never drawn."""
    if temperature < 1e-6:
        return int(chances.argmax())
    words = likeliest(chances, top_k) if top_k < len(chances) else np.flatnonzero(chances >= 0)
    if top_p < 1:  # For a whole vocabulary, this is quicker than the heap.
        words = words[np.argsort(-chances[words], kind="stable")]
    totals = np.exp(np.log(chances[words] / chances.max()) / temperature).cumsum()
    kept = totals[totals.searchsorted(top_p * totals[-1])]
    return int(words[totals.searchsorted(random.random() * kept, "right")])
