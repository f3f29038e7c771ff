"""Turns texts or ready-made windows into a language model's training data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lexloom.datasets.windows import check_vocabulary, check_windows
from lexloom.errors import LexloomError, Option
from lexloom.models.language_model import defaults
from lexloom.models.language_model.defaults import DataSettings, LanguageModelRun
from lexloom.models.language_model.lexicon import EncodedTexts, Lexicon, split_lines
from lexloom.models.language_model.windows import NO_WORD, Windows
from lexloom.runtime.spill import Offsets
from lexloom.text.corpus import Corpus, CorpusSummary, renumbered
from lexloom.text.inputs import batches
from lexloom.text.paragraphs import in_paragraphs
from lexloom.text.ragged import pick
from lexloom.text.vocabulary import LINE_END, UNKNOWN, UNKNOWN_SPELLINGS
from lexloom.training.checks import check_words_left
from lexloom.training.holdout import hold_out

# A context with more targets than this is split, so that no example outweighs its batch.
_TARGETS_PER_CONTEXT = 32


class TrainingData(NamedTuple):
    lexicon: Lexicon
    counts: np.ndarray  # How often each word is a target.
    windows: Windows
    valid: EncodedTexts | None
    settings: DataSettings
    summary: CorpusSummary
    context: int | None = None  # That ready-made windows have.


def from_texts(run: LanguageModelRun, texts: Any, valid: Any) -> TrainingData:
    tokenizer = run.tokenizer()
    firsts = Offsets(run.spill)  # Of the texts, in lines.

    def lines() -> Iterator[str]:
        for batch in batches(in_paragraphs(texts), 2**18):
            own, offsets = split_lines(batch, tokenizer)
            firsts.add(np.diff(offsets))
            yield from own

    corpus = run.read(lines(), line_end=True)
    if not len(corpus.ids):
        raise LexloomError("There is no text to train on: the data is empty.")
    settings = run.settle(defaults.for_texts(len(corpus.ids)))
    summary = corpus.summary(firsts.array())
    words, counts, new_ids, left_out = _choose_words(corpus, settings)
    lexicon = Lexicon(tokenizer, words, len(words), left_out)
    runs = [corpus.ids]
    if valid is not None:
        settings = settings._replace(valid_fraction=0.0)
        texts = [text for batch in batches(in_paragraphs(valid), 2**20) for text in batch]
        held_out = lexicon.encode(lexicon.split(texts), skip_empty=True)
        if not held_out.windows.size:
            raise LexloomError("The validation data is empty.")
    else:
        held, copies = hold_out(corpus, corpus.lengths, settings.valid_fraction, run.options.seed)
        ids, offsets = pick(corpus.ids, corpus.offsets, held)
        held_out = lexicon.encode_ids(new_ids[ids], offsets)
        runs = np.split(corpus.ids, corpus.offsets[np.c_[copies, copies + 1]].ravel())[::2]
    new_ids = np.where(new_ids == NO_WORD, lexicon.unknown, new_ids)
    ids = renumbered(((one, new_ids) for one in runs), run.spill)
    windows = Windows.of_stream(ids, lexicon.line_end)
    valid = held_out if held_out.windows.size else None
    return TrainingData(lexicon, counts, windows, valid, settings, summary)


def _choose_words(
    corpus: Corpus, settings: DataSettings
) -> tuple[list[str], np.ndarray, np.ndarray, int]:
    """The words and counts, commonest first; each old id's new one; how many were left out."""
    assert settings.min_count and settings.max_vocab
    marks = np.array([word in UNKNOWN_SPELLINGS for word in corpus.words])
    ends = np.array([word == LINE_END for word in corpus.words])
    ordinary = ~marks & ~ends
    kept = np.flatnonzero(ordinary & (corpus.counts >= settings.min_count))
    check_words_left(len(kept), settings.min_count)
    kept = kept[: max(settings.max_vocab - 2, 1)]  # The line end and the unknown word count too.
    line_ends = len(corpus.offsets) - 1 + corpus.counts[ends].sum()
    unknowns = len(corpus.ids) - line_ends - corpus.counts[kept].sum()
    counts = np.r_[line_ends, unknowns, corpus.counts[kept]]
    words = [LINE_END, UNKNOWN, *(corpus.words[word] for word in kept.tolist())]
    order = np.argsort(-counts, kind="stable")
    rank = np.argsort(order)
    new_ids = np.full(len(corpus.words) + 1, NO_WORD, np.int32)
    new_ids[np.r_[ends, True]] = rank[0]  # The corpus ends its lines in -1: the last place here.
    new_ids[np.r_[marks, False]], new_ids[kept] = rank[1], rank[2:]
    left_out = int(ordinary.sum()) - len(kept)
    return [words[word] for word in order.tolist()], counts[order], new_ids, left_out


def from_windows(
    run: LanguageModelRun, inputs: Any, targets: Any, vocab: Any, valid: Any
) -> TrainingData:
    words = check_vocabulary(vocab)
    train = check_windows(inputs, targets, len(words), run.options.context)
    size, context = train[0].shape
    for name, harmless in (("memory", 0), ("ngrams", 1), ("min_count", 1), ("max_vocab", None)):
        if getattr(run.options, name) not in (None, harmless):
            raise LexloomError(Option(name), " does not apply to ready-made windows: leave it out.")
    lowercase = run.choose("lowercase", all(word == word.lower() for word in words))
    options = replace(run.options, tokenizer="whitespace", lowercase=lowercase)
    tokenizer = replace(run, options=options).tokenizer()
    settings = run.settle(DataSettings(defaults.valid_fraction(size)))
    held_out = None
    if valid is not None:
        if not isinstance(valid, tuple | list) or len(valid) != 2:
            raise LexloomError("valid must be a pair: (inputs, targets).")
        settings = settings._replace(valid_fraction=0.0)
        held_out = check_windows(valid[0], valid[1], len(words), context)
    if count := int(settings.valid_fraction * size):
        order = np.random.default_rng(run.options.seed).permutation(size)
        held_out, train = ((train[0][part], train[1][part]) for part in np.split(order, [count]))
    if run.options.batch_size is None and run.options.optimizer != "sgd":
        windows = Windows.of_equal_rows(*train, _TARGETS_PER_CONTEXT)
    else:
        windows = Windows.of_rows(*train)
    return TrainingData(
        Lexicon(tokenizer, words, len(words), None),
        np.bincount(windows.targets, minlength=len(words)),
        windows,
        EncodedTexts.of_windows(Windows.of_rows(*held_out)) if held_out else None,
        settings,
        CorpusSummary(tokenizer),
        context,
    )
