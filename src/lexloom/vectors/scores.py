"""Scores word vectors on word pairs or analogy questions."""

from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Literal

import numpy as np

from lexloom.runtime.threads import spans
from lexloom.vectors.nearest import inverse_norms
from lexloom.vectors.questions import Questions

if TYPE_CHECKING:
    from lexloom.vectors.word_vectors import WordVectors

# Questions whose words' similarities to every candidate are held at once.
_BLOCK_QUESTIONS = 128


@dataclass(frozen=True)
class VectorScores:
    """Spearman's correlation with the ratings of pairs, or the share of analogies that are right.

    A score is None where too few items are covered to give one.
    """

    task: Literal["pairs", "analogies"]
    score: float | None  # Over the covered items.
    covered: int  # The known items, and pairs whose other words have a vector from subwords.
    total: int
    known_score: float | None  # Over the known items alone, as gensim gives it.
    known: int  # Items whose words are all in the vocabulary, or among an analogy's candidates.
    column: str | None = field(default=None, compare=False)  # That holds the ratings of pairs.
    sections: dict[str, "VectorScores"] = field(default_factory=dict, repr=False)


def score_vectors(vectors: "WordVectors", questions: Questions, candidates: int) -> VectorScores:
    """An analogy's answer is sought among the first `candidates` words, and is never a phrase."""
    if questions.ratings is None and any(" " in word for word in vectors):
        vectors = vectors.select([word for word in vectors if " " not in word][:candidates])
    numbers = {word: at for at, word in enumerate(dict.fromkeys(chain(*questions.items)))}
    items = np.array([[numbers[word] for word in item] for item in questions.items])
    rows, matrix = vectors.rows(list(numbers)), vectors.lookup(list(numbers))
    if vectors.metric == "cosine":
        matrix *= inverse_norms(matrix)[:, None]
    ratings = None if questions.ratings is None else np.array(questions.ratings)
    if ratings is None:
        covered = known = ((rows >= 0) & (rows < candidates))[items].all(axis=1)
        results = np.zeros(len(items))
        answers = _answers(vectors, candidates, matrix, rows, items[covered, :3])
        results[covered] = answers == rows[items[covered, 3]]
    else:
        covered = ((rows >= 0) | matrix.any(axis=1))[items].all(axis=1)
        known, (first, second) = (rows >= 0)[items].all(axis=1), matrix[items.T].astype(float)
        terms = first * second if vectors.metric == "cosine" else -((first - second) ** 2)
        results = terms.sum(axis=1).round(6)  # So that a word paired with itself ties with others.

    def score(chosen: np.ndarray) -> float | None:
        if ratings is not None:
            return spearman(results[chosen], ratings[chosen])
        return float(results[chosen].mean()) if chosen.any() else None

    def scores(part: np.ndarray) -> VectorScores:
        return VectorScores(
            task="analogies" if ratings is None else "pairs",
            score=score(part & covered),
            covered=int(covered[part].sum()),
            total=int(part.sum()),
            known_score=score(part & known),
            known=int(known[part].sum()),
            column=questions.column,
        )

    overall, sections = scores(np.ones(len(items), np.bool_)), np.array(questions.sections)
    for name in filter(None, dict.fromkeys(questions.sections)):
        overall.sections[name] = scores(sections == name)
    return overall


def _answers(
    vectors: "WordVectors", count: int, matrix: np.ndarray, rows: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """For each (a, b, c), the row of the other word that lies nearest to b - a + c.

    Similarity is linear in the query, and questions share their words. So each word is multiplied
    by the table once a block, and a question then costs only two sums.
    """
    table = vectors.lookup(vectors.words[:count])
    if vectors.metric == "cosine":
        table *= inverse_norms(table)[:, None]
        offsets = np.zeros(len(table), np.float32)
    else:
        offsets = -0.5 * (table * table).sum(axis=1)
    answers = np.empty(len(items), np.intp)
    for start, stop in spans(len(items), _BLOCK_QUESTIONS):
        words, places = np.unique(items[start:stop], return_inverse=True)
        products = matrix[words] @ table.T
        products += offsets
        for at, (a, b, c) in enumerate(places.reshape(-1, 3).tolist(), start):
            similarity = products[b] - products[a]
            similarity += products[c]
            similarity[[row for row in rows[items[at]].tolist() if 0 <= row < len(table)]] = -np.inf
            answers[at] = similarity.argmax()
    return answers


def spearman(first: np.ndarray, second: np.ndarray) -> float | None:
    """Importing scipy.stats would take longer than the whole evaluation."""
    ranks = []
    for values in (first, second):
        _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
        if len(ties) < 2:
            return None
        ranks.append((ties.cumsum() - ties / 2)[places])
    return float(np.corrcoef(*ranks)[0, 1])
