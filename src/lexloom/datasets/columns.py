"""Finding the text and label columns by name or number."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from lexloom.datasets.records import Findings, ReadOptions, Source
from lexloom.errors import LexloomError

# Best first. Two columns of the same rank are ambiguous.
USUAL_NAMES = {
    "text": (
        {"text"},
        {
            *("texts", "sentence", "sentences", "review", "reviews", "review_text", "content"),
            *("body", "message", "comment", "comment_text", "document", "tweet", "tweet_text"),
            *("utterance", "phrase", "question", "query", "sms", "feedback", "description"),
        },
        {"title", "headline", "input"},
    ),
    "label": (
        {"label", "labels"},
        {
            *("category", "categories", "class", "target", "sentiment", "intent", "topic"),
            *("topics", "tag", "tags", "polarity", "emotion"),
        },
        {"language", "lang", "rating", "stars"},
    ),
}


@dataclass(frozen=True)
class Layout:
    """The columns of a table, and which of them are read."""

    names: list[str]
    text: int
    label: int | None
    has_header: bool = True

    def wanted(self, options: ReadOptions) -> list[int]:
        is_labelled = self.label is not None and options.wants_labels
        return [self.text, self.label] if is_labelled else [self.text]  # type: ignore[list-item]

    def report(self, options: ReadOptions, findings: Findings) -> None:
        def column(index: int) -> str:
            return quote(self.names[index].strip()) if self.has_header else f"column {index + 1}"

        parts = [f"text from {column(self.text)}"]
        if self.label is not None and options.wants_labels:
            parts.append(f"labels from {column(self.label)}")
        if not self.has_header:
            parts.append("no header")
        findings.layouts[", ".join(parts)] = None


def plain_name(name: str) -> str:
    """Fold the ways of writing one name: `Review Text`, `review_text`, `reviewText`."""
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFKC", name)).casefold()


_RANKS = {
    role: {
        plain_name(name): len(ranks) - rank for rank, names in enumerate(ranks) for name in names
    }
    for role, ranks in USUAL_NAMES.items()
}


def is_name(chosen: str | int | None) -> bool:
    return isinstance(chosen, str) and not chosen.isdecimal()


def name_rank(name: str, role: str, options: ReadOptions) -> int:
    """Say how strongly a cell reads as the name of the `text` or `label` column, from 0 up."""
    if len(name) > 200:  # A text, which would be slow to fold.
        return 0
    folded, chosen = plain_name(name), getattr(options, f"{role}_column")
    if folded and is_name(chosen) and folded == plain_name(chosen):
        return len(USUAL_NAMES[role]) + 1
    return _RANKS[role].get(folded, 0)


def find_layout(names: list[str], source: Source, options: ReadOptions) -> Layout:
    """Choose among named columns."""
    label = chosen_column(names, "label", source, options) if options.wants_labels else None
    text = chosen_column(names, "text", source, options)
    if text is None:
        texts = _usual_columns(names, "text", label, options)
        if len(names) == 1 and not name_rank(names[0], "label", options):
            texts = [0]
        if len(texts) != 1:
            raise unclear_column(names, "text", texts, source)
        text = texts[0]
    if label is None:
        labels = _usual_columns(names, "label", text, options)
        if len(labels) == 1:
            label = labels[0]
        elif options.purpose == "labelled" or (labels and options.wants_labels):
            raise unclear_column(names, "label", labels, source)
    return checked(Layout(names, text, label), source)


def checked(layout: Layout, source: Source) -> Layout:
    if layout.text == layout.label:
        raise source.error(None, "--text-column and --label-column are the same column.")
    return layout


def chosen_column(names: list[str], role: str, source: Source, options: ReadOptions) -> int | None:
    """Return the column that the user chose, if any. A name goes before a number."""
    chosen = getattr(options, f"{role}_column")
    if chosen is None:
        return None
    if isinstance(chosen, str):
        matches = [index for index, name in enumerate(names) if name == chosen] or [
            index for index, name in enumerate(names) if plain_name(name) == plain_name(chosen)
        ]
        if len(matches) > 1:
            raise unclear_column(names, role, matches, source)
        if matches:
            return matches[0]
    if str(chosen).isdecimal() and 1 <= int(chosen) <= len(names):
        return int(chosen) - 1
    raise source.error(
        None, f"--{role}-column {chosen} matches no column. The columns are {listing(names)}."
    )


def _usual_columns(
    names: list[str], role: str, taken: int | None, options: ReadOptions
) -> list[int]:
    ranks = [0 if at == taken else name_rank(name, role, options) for at, name in enumerate(names)]
    best = max(ranks, default=0)
    return [index for index, rank in enumerate(ranks) if rank == best > 0]


def unclear_column(names: list[str], role: str, matches: list[int], source: Source) -> LexloomError:
    problem = f"no column has a usual name for the {role}"
    if matches:
        problem = f"the {role} could be {' or '.join(quote(names[at]) for at in matches[:5])}"
    return source.error(
        None,
        f"{problem}. The columns are {listing(names)}. "
        f"Choose one by name or number with --{role}-column.",
    )


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(f"{index} {quote(name)}" for index, name in enumerate(names[:30], 1))
    return shown + (f" and {len(names) - 30} more" if len(names) > 30 else "") or "none"


def quote(text: str) -> str:
    """Show a piece of the file in a message: short, and with no control characters."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
