"""Checks the labels and weights that a caller gives, and numbers the labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.limits import MAX_LABELS
from lexloom.models.protocols import Labeller
from lexloom.options import Rule
from lexloom.runtime.spill import BLOCK_ITEMS, NO_SPILL, Offsets, Spill, Spool, blocks
from lexloom.text.inputs import as_list, check_count, in_blocks
from lexloom.text.ragged import pick

Label = str | int | bool
_LISTS = (list, tuple, set, frozenset, np.ndarray)
_RARE = 30


@dataclass(frozen=True)
class Labels:
    """Text i has the labels `classes[id]` for each id in `ids[offsets[i] : offsets[i + 1]]`."""

    classes: list[Label]
    ids: np.ndarray
    offsets: np.ndarray
    multi_label: bool  # Whether they came as a list for each text, or as an indicator matrix.
    indicator: bool = False

    @property
    def owners(self) -> np.ndarray:
        """The text that each of `ids` belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def counts(self) -> np.ndarray:
        """Each label's texts. A column of an indicator matrix may have none."""
        return np.sum([np.bincount(ids, None, len(self.classes)) for ids in blocks(self.ids)], 0)

    @cached_property
    def counts_with_none(self) -> np.ndarray:
        """With one more count, of the texts that have no label, if there are such."""
        none = sum(np.count_nonzero(np.diff(part.offsets) == 0) for part in self.blocks())
        return np.append(self.counts, none) if none else self.counts

    def blocks(self) -> Iterator["Labels"]:
        """Of the same texts as the `blocks` of an array that has an item for each."""
        for start in range(0, len(self.offsets) - 1, BLOCK_ITEMS):
            own = self.offsets[start : start + BLOCK_ITEMS + 1]
            yield replace(self, ids=self.ids[own[0] : own[-1]], offsets=own - own[0])

    def first_texts(self) -> np.ndarray:
        """Of each label that has any."""
        firsts, start = np.full(len(self.classes), len(self.ids)), 0
        for ids in blocks(self.ids):
            np.minimum.at(firsts, ids, np.arange(start, start := start + len(ids)))
        return self.offsets.searchsorted(firsts[self.counts > 0], "right") - 1

    @property
    def rare(self) -> np.ndarray:
        """Whether each label has so few texts, beside the commonest, that it may be drowned out."""
        return self.counts * _RARE < self.counts.max()

    def values(self) -> list[Any]:
        """Each text's label, or its list of them."""
        named = [self.classes[label] for label in self.ids.tolist()]
        return [named[a:b] for a, b in pairwise(self.offsets)] if self.multi_label else named

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each text, the mean of its labels' values, or 1 if it has no label."""
        sizes = np.diff(self.offsets)
        totals = np.bincount(self.owners, values[self.ids], len(sizes))
        return np.where(sizes, totals / np.maximum(sizes, 1), 1)

    def of_texts(self, chosen: np.ndarray) -> "Labels":
        return Labels(self.classes, *pick(self.ids, self.offsets, chosen), self.multi_label)

    def followed_by(self, other: "Labels") -> "Labels":
        offsets = np.r_[self.offsets[:-1], len(self.ids) + other.offsets]
        return replace(self, ids=np.r_[self.ids, other.ids], offsets=offsets)

    def texts_by_label(self, chosen: np.ndarray) -> list[np.ndarray]:
        """For each of `counts_with_none`, those of the chosen texts that it counts."""
        own = self.of_texts(chosen)
        ids = own.ids.astype(np.min_scalar_type(len(self.classes)))  # Sorts in one pass.
        without_labels = np.flatnonzero(np.diff(own.offsets) == 0)
        texts = np.r_[own.owners[np.argsort(ids, stable=True)], without_labels]
        return np.split(chosen[texts], own.counts.cumsum())[: len(self.counts_with_none)]

    def matrix(self, start: int, stop: int, columns: int) -> np.ndarray:
        """Whether each of these texts has each of the first `columns` labels."""
        ids = self.ids[self.offsets[start] : self.offsets[stop]]
        owners = np.repeat(np.arange(stop - start), np.diff(self.offsets[start : stop + 1]))
        given = np.zeros((stop - start, columns), np.bool_)
        given[owners[ids < columns], ids[ids < columns]] = True
        return given

    def matched_to(self, classes: Sequence[Label]) -> "Labels":
        """Renumbered by text form, so that 1 and "1" agree. New labels follow `classes`."""
        numbers = {str(label): number for number, label in enumerate(classes)}
        if self.classes and numbers.keys().isdisjoint(map(str, self.classes)):
            raise LexloomError(
                f"The data's labels ({listing(self.classes)}) have nothing in common with the "
                f"model's ({listing(classes)})."
            )
        new = [label for label in self.classes if str(label) not in numbers]
        numbers |= {str(label): number for number, label in enumerate(new, len(classes))}
        ids = np.array([numbers[str(label)] for label in self.classes], np.int32)[self.ids]
        return Labels([*classes, *new], ids, self.offsets, self.multi_label)


def label_tokens_in(text: str, model: Labeller) -> list[str]:
    """The model passes over these, so they can stay in the text."""
    tokens = model.label_tokens_
    return [token for token in model.tokenize(text) if token in tokens]


def listing(labels: Sequence[Label]) -> str:
    return ", ".join(map(repr, labels[:5])) + (", …" if len(labels) > 5 else "")


def read_labels(labels: Any, texts: int, spill: Spill = NO_SPILL) -> Labels:
    if isinstance(labels, Labels):
        return labels
    if len(getattr(labels, "shape", ())) == 2:  # Perhaps one of SciPy's sparse matrices.
        matrix = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
        found = _of_indicator(matrix)
    else:
        parts = in_blocks(labels, "labels")
        # Rows that begin as an indicator matrix are read whole, since a later one may differ.
        if _is_indicator(rows := next(parts, [])) and _is_indicator(rows := [*chain(rows, *parts)]):
            found = _of_indicator(np.array(list(map(list, rows))))
        else:
            found = _of_blocks(chain([rows], parts), spill)
    check_count(texts, len(found.offsets) - 1, "labels")
    return found


def _of_blocks(parts: Iterator[list[Any]], spill: Spill) -> Labels:
    numbers, kinds, multi_label = dict[Label, int](), set[type](), False
    all_ids, offsets = Spool(spill, np.int32), Offsets(spill)
    for values in parts:
        sizes = np.ones(len(values), int)
        if has_lists := any(issubclass(kind, _LISTS) for kind in set(map(type, values))):
            rows = [list(row) if isinstance(row, _LISTS) else [row] for row in values]
            sizes, values = np.array([*map(len, rows)]), list(chain.from_iterable(rows))
        owners = np.repeat(np.arange(len(sizes)), sizes)
        if set(map(type, values)) not in ({str}, {int}, {bool}) or "" in values:
            values = list(map(_plain_label, values, (len(offsets) - 1 + owners).tolist()))
        if len(kinds := kinds | set(map(type, values))) > 1:
            names = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise LexloomError(f"The labels mix {names}. Give them all as one type.")
        own = {label: number for number, label in enumerate(sorted(set(values)))}
        ids = np.fromiter(map(own.__getitem__, values), np.int32, len(values))
        if has_lists:  # A label counts once, and the order within a list means nothing.
            owners, ids = np.divmod(np.unique(owners * len(own) + ids), len(own) or 1)
            sizes, multi_label = np.bincount(owners, minlength=len(sizes)), True
        all_ids.append(np.array([numbers.setdefault(label, len(numbers)) for label in own])[ids])
        offsets.add(sizes)
        if len(numbers) > MAX_LABELS:
            raise LexloomError(
                f"There are at least {len(numbers):,} different labels; the limit is "
                f"{MAX_LABELS:,}. Is this the right column?"
            )
    classes = sorted(numbers)
    ranks = np.argsort([numbers[label] for label in classes])
    ids = spill.map(ranks.take, all_ids.array(), dtype=np.int32)
    return Labels(classes, ids, offsets.array(), multi_label)


def _plain_label(label: Any, position: int) -> Label:
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, float) and label.is_integer():
        return int(label)  # Data frames turn whole numbers into floats unasked.
    if isinstance(label, str) and label:
        return str.__str__(label)
    if isinstance(label, int):
        return label if isinstance(label, bool) else int(label)
    if str(label) in ("", "None", "nan", "<NA>"):
        raise LexloomError(f"labels[{position}] is missing ({label!r}). Drop it or fill it in.")
    hint = " To predict a number, use TextRegressor." if isinstance(label, float) else ""
    raise LexloomError(f"labels[{position}] is {label!r}, but a label is a str, int or bool.{hint}")


def _is_indicator(rows: list[Any]) -> bool:
    if not rows or not all(isinstance(row, _LISTS) for row in rows):
        return False
    if len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return False
    return all(isinstance(v, int | float | np.generic) and v in (0, 1) for r in rows for v in r)


def _of_indicator(matrix: np.ndarray) -> Labels:
    """As in scikit-learn, the labels are the columns' numbers."""
    texts, columns = matrix.shape
    if not 2 <= columns <= MAX_LABELS or not np.isin(matrix, (0, 1)).all():
        raise LexloomError(
            "labels is a table, but no indicator matrix of 0 and 1. Give one label for each text, "
            "or a list of label names for each, such as [['sauce', 'cheese'], ['bread']]. "
            "Take a data frame's column with single brackets."
        )
    owners, ids = np.nonzero(matrix)
    offsets = owners.searchsorted(np.arange(texts + 1))
    return Labels([*range(columns)], ids.astype(np.int32), offsets, True, True)


def sample_weights(sample_weight: Any, texts: int) -> np.ndarray:
    if sample_weight is None:
        return np.broadcast_to(1.0, texts)
    values, rule = as_list(sample_weight, "sample_weight"), Rule(float)
    check_count(texts, len(values), "sample weights")
    numbers = (one + 0 if type(one) is bool else one for one in values)
    if not any(weights := [rule.check(f"sample_weight[{at}]", n) for at, n in enumerate(numbers)]):
        raise LexloomError("Every text has the weight 0, so none counts.")
    return np.array(weights)


def example_weights(
    labels: Labels, class_weight: Any, sample_weight: Any, spill: Spill
) -> np.ndarray:
    """Each text's weight, scaled so that those that count average 1."""
    weights = sample_weights(sample_weight, len(labels.offsets) - 1)
    if class_weight is not None:
        of_label = _class_weights(labels, class_weight)
        parts = zip(labels.blocks(), blocks(weights), strict=True)
        weights = spill.join((own * part.means(of_label) for part, own in parts), float)
    if not weights.any():
        raise LexloomError("Every text has the weight 0, so there is nothing to learn from.")
    mean = weights.sum() / np.count_nonzero(weights)
    return spill.map(lambda own: own / mean, weights, dtype=np.float32)


def _class_weights(labels: Labels, class_weight: Any) -> np.ndarray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return len(labels.ids) / len(labels.classes) / labels.counts.clip(1)
    if not isinstance(class_weight, Mapping):
        raise LexloomError(
            Option("class_weight"),
            f" must be 'balanced' or a weight for each label, not {class_weight!r}.",
        )
    weights, names = named_weights(labels, class_weight), list(map(str, labels.classes))
    # As in scikit-learn, a name may be spare once every label has a weight: a fold can lack one.
    if (spare := weights.keys() - names) and not weights.keys() >= set(names):
        known = listing(labels.classes)
        raise LexloomError(
            Option("class_weight"), f" names {min(spare)!r}, which is not a label ({known})."
        )
    return np.array([weights.get(name, 1.0) for name in names])


def named_weights(labels: Labels, class_weight: Mapping[Any, Any]) -> dict[str, float]:
    """Checked weights, by the labels' text forms. The keys 1.0 and "1" both name the label 1."""
    own = {label: label for label in labels.classes}
    return {
        str(own.get(key, key)): Rule(float).check(f"class_weight[{key!r}]", weight)
        for key, weight in class_weight.items()
    }
