"""Active learning: cluster the pool, or the part that a model is unsure of, and pick from each."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from lexloom.errors import LexloomError
from lexloom.models.classifier.model import TextClassifier
from lexloom.models.classifier.unlabelled.views import centred, tf_idf_rows
from lexloom.models.embedder.defaults import ROUGH_TOKENS
from lexloom.models.embedder.model import TextEmbedder
from lexloom.models.labelling.labels import read_labels
from lexloom.models.picking.clustering import members_of, nearest, representatives
from lexloom.models.protocols import Predictions
from lexloom.models.text_vectors import unit_rows
from lexloom.options import whole_number
from lexloom.runtime.blas import single_threaded_blas
from lexloom.text.corpus import Corpus
from lexloom.text.inputs import as_list, as_pair, check_text
from lexloom.training.near_copies import TIGHT, Originals, Texts
from lexloom.training.run import Run

_SAMPLE_TEXTS = 50_000  # That picks are chosen among. The others only count in the sizes.
_SAMPLE_TOKENS = 1_000_000  # That word vectors are learned from.
_CANDIDATES = 20  # Unsure texts for each pick. From 10 to 35 do as well.
_KEYWORDS = 5


class Pick(NamedTuple):
    index: int  # type: ignore[assignment]
    size: int  # The pool's unlabelled texts that are nearer to it than to any other pick.
    keywords: list[str]  # Of those texts.
    suggested_label: Any  # As `predict` gives it. None until two labels are known.


def pick(
    texts: Iterable[str],
    n: int,
    labelled: tuple[Iterable[str], Iterable[Any]] | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> list[Pick]:
    """The `n` texts that are most worth labelling next, those that stand for the most first.

    `labelled` is the texts and labels so far. No pick is a near copy of those, or of another.
    """
    texts, n = as_list(texts, "texts"), whole_number("n", n)
    model = TextClassifier(seed=seed, threads=threads, valid_fraction=0)
    run, (done, labels) = Run.start(model, texts), _checked(labelled)
    known = read_labels(labels, len(done))
    rows, copies = _distinct(run.read(texts + done), len(texts), seed)
    if len(rows) < n:
        logging.getLogger("lexloom").warning(
            f"Picked {len(rows):,}, not {n:,}: the pool has no other text that is not blank, "
            "labelled or a near copy."
        )
    if not (n := min(n, len(rows))):
        return []
    pool = [texts[row] for row in rows.tolist()]
    sample = pool[: max(_SAMPLE_TEXTS, n)]
    corpus, among = run.read(sample), np.arange(len(sample))
    if trained := np.count_nonzero(known.counts_with_none) > 1:
        model.fit(done, known.values())
        margins = model.map_verdicts(sample, partial(_margins, known.multi_label))
        among = np.argsort(np.concatenate(margins), kind="stable")[: _CANDIDATES * n]
    with single_threaded_blas():
        tf_idf, vectors = tf_idf_rows(corpus.ids, corpus.offsets), _vectors(run, corpus, pool)
        points = vectors[among]
        if trained:  # Texts are alike, too, if the model wavers between the same labels for them.
            roots = unit_rows(np.sqrt(model.predict_proba([pool[at] for at in among])))
            points = unit_rows(np.hstack([points, roots]))
        parts = points, tf_idf[among], copies[among].astype(float32)
        chosen = among[representatives(*parts, n, seed, run.threads)]
        groups = nearest(vectors, vectors[chosen], run.threads)
    groups[chosen] = np.arange(n)  # Several may have the same vector.
    sizes = np.bincount(groups, copies).astype(int).tolist()
    keywords = _keywords(corpus, tf_idf, members_of(groups[: len(sample)], n))
    suggested = model.predict([pool[at] for at in chosen]) if trained else [None] * n
    picks = map(Pick, rows[chosen].tolist(), sizes, keywords, as_list(suggested, "labels"))
    return sorted(picks, key=lambda one: (-one.size, one.index))


def _checked(labelled: Any) -> tuple[list[str], Any]:
    texts, labels = ([], []) if labelled is None else as_pair(labelled, "labelled")
    given = enumerate(as_list(texts, "labelled[0]"))
    return [check_text(text, f"labelled[0][{at}]") for at, text in given], labels


def _distinct(corpus: Corpus, pool: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """In random order, the first `pool` texts that copy no other, and how often each comes."""
    lengths = np.diff(corpus.offsets)
    if not len(rows := np.random.default_rng(seed).permutation(np.flatnonzero(lengths[:pool]))):
        raise LexloomError("There is no text to pick from: the pool is empty.")
    texts = Texts.of(corpus)
    rows = rows[~np.isin(rows, Originals(texts, np.arange(pool, len(lengths))).copies_in(texts)[0])]
    copies = np.bincount(Originals(texts, rows, TIGHT).firsts, minlength=len(rows))
    return rows[copies > 0], copies[copies > 0]


def _margins(multi_label: bool, block: Predictions) -> np.ndarray:
    """How far each text is from getting another answer."""
    if multi_label:
        return np.abs(block.probabilities - 0.5).min(axis=1)
    return np.ptp(np.partition(block.probabilities, -2)[:, -2:], axis=1)


def _vectors(run: Run[Any], sample: Corpus, pool: list[str]) -> np.ndarray:
    """From word vectors or, with too little running text for those, a random projection."""
    if len(sample.ids) >= ROUGH_TOKENS:
        # On one thread, as their number would change the vectors, and so the picks.
        embedder = TextEmbedder(seed=run.options.seed, threads=1, phrases=False)
        with suppress(LexloomError):
            embedder.fit(pool[: sample.offsets[:-1].searchsorted(_SAMPLE_TOKENS)])
            return centred(embedder.embed(pool))
    whole, random = run.read(pool), np.random.default_rng(run.options.seed)
    directions = random.standard_normal((len(whole.words), 128), float32)
    return centred(tf_idf_rows(whole.ids, whole.offsets) @ directions)


def _keywords(corpus: Corpus, tf_idf: Any, groups: list[np.ndarray]) -> Iterable[list[str]]:
    """The words that add most to each group's Kullback-Leibler divergence from the pool."""
    shares = np.bincount(tf_idf.indices) / tf_idf.shape[0]
    # They come from texts that are not picked too, so they must give no single one away.
    shareable = corpus.summary().shareable
    for rows in groups:
        ids, counts = np.unique(tf_idf[rows].indices, return_counts=True)
        order = np.argsort(-counts * np.log(counts / len(rows) / shares[ids]), kind="stable")
        words = (corpus.words[word] for word in ids[order] if corpus.words[word][0].isalnum())
        yield [word for word in words if shareable is None or word in shareable][:_KEYWORDS]
