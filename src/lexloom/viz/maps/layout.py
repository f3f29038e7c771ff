"""What a map shows, whatever draws it: which words, where, and in which groups."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from lexloom.datasets.summary import counted
from lexloom.errors import LexloomError
from lexloom.models.protocols import Explainer, HasVectors, Labeller, Predictions
from lexloom.options import whole_number
from lexloom.text.joining import close_up
from lexloom.vectors import WordVectors
from lexloom.viz.maps.tsne import tsne

# Finding every word's neighbours takes time in the square of their number.
MAX_WORDS = 50_000
_MAX_CLUSTERS = 12
# Ward's method needs memory in the square of its points. The rest join the nearest of these.
_CLUSTERED_WORDS = 2000
# Rare words, such as misspellings, get weight from subwords that they share with others. So a
# word's margin is divided by this power of its rank, and the commonest few count as equally common.
_RARITY_POWER = 0.3
_EQUALLY_COMMON = 100
# Finding a label's phrases takes a pass over the whole table.
_MOST_LABELS_FOR_PHRASES = 200
# Log odds are infinite where a probability rounds to 0 or 1.
_MAX_LOG_ODDS = 30


Mappable = WordVectors | HasVectors
WordChoice = int | Iterable[str]


@dataclass(frozen=True)
class MapLayout:
    """The words of a map, the most important first, with a place and a group for each.

    A group is an index into `labels` if there are labels, and otherwise a cluster's number.
    A classifier's word has the label that the model predicts for it, or -1
    if it predicts none.
    """

    vectors: WordVectors
    coordinates: NDArray[np.float32]
    groups: NDArray[np.intp]
    labels: Sequence[str] = ()
    probabilities: NDArray[np.float32] | None = None  # Of each word's label.

    @property
    def words(self) -> list[str]:
        return self.vectors.words

    @property
    def on_axis(self) -> bool:
        """Whether x is a word's one value, and y tells how common a word is."""
        return self.vectors.dim == 1

    @property
    def caption(self) -> str:
        count = counted(len(self.words), "word(s)")
        if self.on_axis:
            meaning = "its weight" if self.labels else "its one value"
            return f"{count}, each placed by {meaning}. Commoner words are higher."
        colours = "each word's label" if self.labels else "clusters"
        return f"{count}, placed by t-SNE so that similar ones lie close. Colours show {colours}."


def project(
    source: Mappable, words: WordChoice | None = None, *, seed: int = 0
) -> NDArray[np.float32]:
    """(words, 2) coordinates for every word, that many of the commonest, or those listed."""
    vectors = vectors_of(source)
    if isinstance(words, int | np.integer):
        words = vectors.words[: whole_number("words", words)]
    return _place(vectors, vectors if words is None else vectors.select(words), seed)


def lay_out(source: Mappable, words: WordChoice, *, seed: int = 0) -> MapLayout:
    """Lay out the listed words, or that many: the commonest, or each label's strongest."""
    vectors = vectors_of(source)
    if isinstance(words, int | np.integer):
        count = whole_number("words", words)
        if isinstance(source, Explainer) and vectors.axes:
            vectors = _with_phrases(source, vectors, count)
        words = shareable_words(vectors)
        if vectors.axes:
            groups, margins, _ = _label(source, vectors, words)
            words = [words[row] for row in _strongest_first(groups, margins)]
        words = words[:count]
    shown = vectors.select(words)
    labels = shown.axes
    if isinstance(source, Labeller) and shown.dim > 1:
        labels = list(map(str, source.classes_))
    if not labels:
        coordinates = _place(vectors, shown, seed)
        return MapLayout(shown, coordinates, _clusters(coordinates))
    groups, margins, probabilities = _label(source, shown, shown.words)
    if shown.dim == 1:  # The axis shows log odds, so that each word is on its label's side.
        shown = WordVectors(shown.words, np.where(groups, margins, -margins)[:, None], axes=labels)
    return MapLayout(shown, _place(vectors, shown, seed), groups, labels, probabilities)


def vectors_of(source: object) -> WordVectors:
    vectors = source if isinstance(source, WordVectors) else getattr(source, "vectors", None)
    if not isinstance(vectors, WordVectors):
        raise LexloomError(f"A map needs a model or WordVectors, not {type(source).__name__}.")
    return vectors


def shareable_words(vectors: WordVectors) -> list[str]:
    """The words that a page may show without being asked for them."""
    return vectors.words if vectors.shareable is None else [*compress(vectors, vectors.shareable)]


def _with_phrases(model: Explainer, vectors: WordVectors, count: int) -> WordVectors:
    """Where tokens are single characters, as in Chinese, the words are the model's phrases."""
    labels = vectors.axes or []
    common = " ".join(vectors.words[:_EQUALLY_COMMON])
    if close_up(common) == common or len(labels) > _MOST_LABELS_FOR_PHRASES:
        return vectors
    k = max(count // len(labels), 20)
    names = {name: None for label in labels for name, _ in model.top_features(label, k)}
    phrases = [name for name in names if " " not in name and name not in vectors]
    # A phrase is no commoner than its rarest character.
    ranks = {word: vectors.index(word) for word in shareable_words(vectors)}
    for phrase in compress(phrases, map(np.any, vectors.lookup(phrases))):
        ranks[phrase] = int(vectors.rows(list(phrase)).max())
    return vectors.select(sorted(ranks, key=ranks.__getitem__))


def _place(vectors: WordVectors, shown: WordVectors, seed: int) -> NDArray[np.float32]:
    if not 1 <= len(shown) <= MAX_WORDS:
        raise LexloomError(f"A map holds from one word to {MAX_WORDS:,}, not {len(shown):,}.")
    if shown.dim > 1:
        return tsne(shown, seed)
    # Each side's words are spread evenly from top to bottom, which leaves the most room to read.
    x, y = shown.matrix[:, 0], np.empty(len(shown), np.float32)
    ranks = vectors.rows(shown.words)
    commonest_first = np.argsort(np.where(ranks < 0, len(vectors), ranks))
    for side in (x < 0, x >= 0):
        rows = commonest_first[side[commonest_first]]
        y[rows] = np.linspace(1, 0, len(rows) + 2)[1:-1]
    return np.column_stack([x, y])


def _label(
    source: Mappable, vectors: WordVectors, words: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Each word's label or -1, that label's margin over the average one, and its probability.

    A word's vector leaves out its subwords, its phrases and the bias, so a model is asked itself.
    """
    if not isinstance(source, Labeller):
        scores = vectors.lookup(words)
        scores = scores if vectors.dim > 1 else np.hstack([-scores, scores])
        margins = scores.max(axis=1) - scores.mean(axis=1)
        return np.where(np.ptp(scores, axis=1) > 0, scores.argmax(axis=1), -1), margins, None

    from lexloom.models.labelling.decisions import choose  # Bare vectors are drawn without Numba.

    def label(predictions: Predictions) -> tuple[np.ndarray, ...]:
        probabilities = predictions.probabilities
        scores = predictions.log_odds().clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        groups = np.where(choose(source, predictions).any(axis=1), probabilities.argmax(axis=1), -1)
        return groups, scores.max(axis=1) - scores.mean(axis=1), probabilities.max(axis=1)

    chunks = source.map_verdicts(words, label)
    groups, margins, probabilities = map(np.concatenate, zip(*chunks, strict=True))
    return groups, margins, probabilities


def _strongest_first(labels: np.ndarray, margins: np.ndarray) -> NDArray[np.intp]:
    """Every label's strongest word, then every label's second, so that none is crowded out."""
    rarity = (np.arange(len(labels)) + _EQUALLY_COMMON) ** _RARITY_POWER
    by_label = np.lexsort((-margins / rarity, labels))
    grouped = labels[by_label]
    places = np.arange(len(labels)) - np.searchsorted(grouped, grouped)
    return by_label[np.lexsort((places, grouped < 0))]


def _clusters(coordinates: NDArray[np.float32]) -> NDArray[np.intp]:
    """Found on the plane and not in the table, so that each colour is one patch."""
    count = min(round((len(coordinates) / 2) ** 0.5), _MAX_CLUSTERS)
    if count < 2:
        return np.zeros(len(coordinates), np.intp)
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial import KDTree

    sample = coordinates[:_CLUSTERED_WORDS]
    clusters = fcluster(ward(sample), count, "maxclust") - 1
    return clusters[KDTree(sample).query(coordinates)[1]].astype(np.intp)
