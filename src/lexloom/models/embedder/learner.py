"""An embedder in training, as the loop sees it."""

import logging

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.models.bag.defaults import TextShape
from lexloom.models.embedder import defaults
from lexloom.models.embedder.growing import Growth
from lexloom.models.embedder.network import BIAS_SCALE
from lexloom.models.embedder.options import TextEmbedderOptions
from lexloom.models.embedder.phrases import Collocations, Phrases
from lexloom.models.embedder.postprocessing import postprocess, whitened
from lexloom.models.embedder.steps import Shards, SkipGramSettings, Stream, run_steps
from lexloom.models.text_vectors import TextVectors
from lexloom.runtime.phases import run_phases
from lexloom.text.corpus import Corpus
from lexloom.training.checks import check_size, check_words_left
from lexloom.training.run import Run

# Tokens of a segment that survive subsampling. In longer ones, fewer pairs are split.
_SEGMENT_TOKENS = 48
_LONGEST_SEGMENT = 1024
# A shard's noise words come from its other segments, and its rows should stay in cache.
_FEWEST_SEGMENTS, _MOST_SEGMENTS = 4, 16
_FEWEST_WORDS = 3
_STEPS_PER_EPOCH = 50  # A small corpus takes fewer segments at a time, to get about this many.


class SkipGramLearner:
    def __init__(self, run: Run[TextEmbedderOptions], corpus: Corpus) -> None:
        _check_amount(corpus, run.pretrained is None)
        usual = defaults.for_corpus(shape := TextShape.of(corpus), int(corpus.counts.sum()))
        if earlier := run.pretrained:
            usual = usual._replace(dim=earlier.dim, max_vocab=usual.max_vocab + len(earlier))
        chosen = run.settle(usual)
        self.settings, self._tokenizer, self._threads = (chosen,), corpus.tokenizer, run.threads
        self._lengths = defaults.subword_lengths(corpus) if chosen.subwords else None
        self._result: tuple[TextVectors, Phrases] | None = None
        self.counts = corpus.counts[corpus.counts >= chosen.min_count][: chosen.max_vocab]
        self.words = corpus.words[: len(self.counts)]
        check_words_left(len(self.counts), chosen.min_count)
        if len(self.counts) < _FEWEST_WORDS:
            raise LexloomError(
                f"There is too little to learn vectors from: only {len(self.counts)} different "
                "words are kept. Add text, or change ",
                *(Option("min_count"), " or ", Option("max_vocab"), "."),
            )
        if chosen.dim < 2:
            cause = ["The width of ", Option("pretrained")] if run.pretrained else [Option("dim")]
            raise LexloomError(*cause, " must be at least 2, for words to have directions.")
        check_size(len(self.counts) * chosen.dim)
        self.table = _initial_table(len(self.counts), chosen.dim, run.options.seed)
        self._growth = self._collocations = None
        if run.pretrained is not None:
            self._growth = Growth(
                run.pretrained, corpus, self.counts, chosen.max_vocab, run.options
            )
            self._growth.start(self.table[:, :-2])
        if chosen.phrases:
            sizes = len(self.counts), *defaults.phrase_limits(shape, chosen.min_count)
            self._collocations = Collocations(corpus, *sizes, run.options.seed, run.threads)

        keep = defaults.keep_probabilities(self.counts)
        kept = keep * self.counts
        length = min(round(_SEGMENT_TOKENS * len(corpus.ids) / kept.sum()), _LONGEST_SEGMENT)
        self._stream = stream = Stream(corpus.ids, keep, length, len(corpus.ids) // length + 2)
        per_step = stream.segments // _STEPS_PER_EPOCH
        self._shards = max(1, min(run.threads, per_step // _MOST_SEGMENTS))
        self._settings = settings = SkipGramSettings(
            run.options.seed,
            max(_FEWEST_SEGMENTS, min(per_step, _MOST_SEGMENTS)),
            chosen.window,
            defaults.NOISE_WORDS,
            np.float32(defaults.NOISE_WEIGHT),
            defaults.word_rates(kept),
        )
        self._work = Shards.allocate(self.table, stream, settings, self._shards)

        self.schedule = run.schedule(
            chosen, warmup=0, fewest_examples=defaults.TOKENS_PER_WORD * len(keep)
        )
        self.steps_per_epoch = -(-stream.segments // (self._shards * settings.segments_per_shard))
        self.examples_per_epoch = int(corpus.counts.sum())
        self.weights, self.tally = {"table": self.table}, self._work.tally
        self.state: dict[str, np.ndarray] = {}
        finishing = self.table.size * defaults.SECONDS_PER_NUMBER * chosen.subwords
        limit = run.options.time_limit or np.inf
        self.finishing_share = finishing / max(limit - finishing, finishing, 1e-9)

    def take_steps(self, first_step: int, rates: np.ndarray) -> None:
        def work(board: np.ndarray, thread: int) -> None:
            arguments = self.table, self._stream, self._settings, self._work
            run_steps(*arguments, first_step, rates, board, thread)

        self._result = None
        run_phases(work, self._shards)

    def validate(self) -> None:
        """A held-out loss says little about how good the vectors are."""

    def finish(self, epochs: int) -> None:
        """The last epoch is the model."""

    def result(self) -> tuple[TextVectors, Phrases]:
        """The model's tables. A checkpoint after the last step has made them already."""
        if self._result is None:
            words, counts = self.words, self.counts
            vectors, rows = whitened(self.table[:, :-2]), np.arange(len(words))
            shares, phrases = np.ones(len(words), np.float32), Phrases.none(vectors.shape[1])
            if growth := self._growth:
                words, order, phrases = growth.words, growth.order, growth.phrases
                vectors, rows = growth.merged(vectors)[order], np.argsort(order)[rows]
                # An earlier word that this text lacks had its own occurrences.
                counts, shares = np.maximum(growth.counts, 10)[order], growth.shares[order]
            tokenizer, lengths, threads = self._tokenizer, self._lengths, self._threads
            tables = postprocess(vectors, words, counts, shares, tokenizer, lengths, threads)
            if self._collocations:
                found = self._collocations.phrases(tables, rows)
                phrases = found.without(growth.joined).plus(phrases) if growth else found
            self._result = tables, phrases
        return self._result


def _check_amount(corpus: Corpus, from_scratch: bool) -> None:
    tokens, lines = int(corpus.counts.sum()), len(corpus.offsets) - 1
    if not tokens:
        raise LexloomError("There is no text to train on: the data is empty.")
    if tokens < defaults.FEWEST_TOKENS or len(corpus.words) < _FEWEST_WORDS:
        raise LexloomError(
            f"There is too little text to learn vectors from: {tokens:,} words, "
            f"{len(corpus.words):,} of them different. Give a few pages at least."
        )
    if tokens - lines < max(defaults.FEWEST_TOKENS / 2, tokens / 20):
        raise LexloomError(
            "There is too little running text: nearly every text is a single word, and a word "
            "gets its vector from its neighbours. Put a sentence or more in each."
        )
    if from_scratch and tokens < defaults.ROUGH_TOKENS:
        logging.getLogger("lexloom").warning(
            f"{tokens:,} words are too little text for good vectors, so expect rough ones. "
            "Meaning begins to show at a few hundred thousand."
        )


def _initial_table(words: int, dim: int, seed: int) -> np.ndarray:
    table = np.random.default_rng(seed).standard_normal((words, dim + 2), np.float32)
    table *= defaults.SPREAD
    # Two biases start at the odds of a neighbour against the noise.
    table[:, -2], table[:, -1] = -np.log(defaults.NOISE_WEIGHT) / 2 / BIAS_SCALE, BIAS_SCALE
    return table
