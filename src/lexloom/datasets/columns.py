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
    text: tuple[int, ...]
    label: tuple[int, ...]
    has_header: bool = True

    def wanted(self, options: ReadOptions) -> tuple[int, ...]:
        return self.text + self.label if options.wants_labels else self.text

    def report(self, options: ReadOptions, findings: Findings) -> None:
        def columns(indices: tuple[int, ...]) -> str:
            return " and ".join(
                quote(self.names[index].strip()) if self.has_header else f"column {index + 1}"
                for index in indices
            )

        parts = [f"text from {columns(self.text)}"]
        if self.label and options.wants_labels:
            parts.append(f"labels from {columns(self.label)}")
        if not self.has_header:
            parts.append("no header")
        findings.layouts[", ".join(parts)] = None
        if not findings.text_columns:
            findings.text_columns += [self.names[index] for index in self.text]


def plain_name(name: str) -> str:
    """Fold the ways of writing one name: `Review Text`, `review_text`, `reviewText`."""
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFKC", name)).casefold()


_RANKS = {
    role: {
        plain_name(name): len(ranks) - rank for rank, names in enumerate(ranks) for name in names
    }
    for role, ranks in USUAL_NAMES.items()
}


def chosen_names(role: str, options: ReadOptions) -> list[str]:
    return [name for name in options.chosen(role) if isinstance(name, str) and not name.isdecimal()]


def name_rank(name: str, role: str, options: ReadOptions) -> int:
    """Say how strongly a cell reads as the name of the `text` or `label` column, from 0 up."""
    if len(name) > 200:  # A text, which would be slow to fold.
        return 0
    expected = chosen_names(role, options) or (options.preferred_columns if role == "text" else ())
    if (folded := plain_name(name)) and folded in map(plain_name, expected):
        return len(USUAL_NAMES[role]) + 1
    return _RANKS[role].get(folded, 0)


def find_layout(names: list[str], source: Source, options: ReadOptions) -> Layout:
    """Choose among named columns."""
    label = chosen_columns(names, "label", source, options) if options.wants_labels else ()
    text = chosen_columns(names, "text", source, options) or preferred(names, label, options)
    if not text:
        text = _usual_columns(names, "text", label)
        if len(names) == 1 and not name_rank(names[0], "label", options):
            text = (0,)
        if len(text) != 1:
            raise unclear_column(names, "text", text, source)
    if not label:
        usual = _usual_columns(names, "label", text)
        if len(usual) == 1:
            label = usual
        elif options.purpose == "labelled" or (usual and options.wants_labels):
            raise unclear_column(names, "label", usual, source)
    return checked(Layout(names, text, label), source)


def checked(layout: Layout, source: Source) -> Layout:
    if len({*layout.text, *layout.label}) < len(layout.text + layout.label):
        raise source.error(
            None, "the same column is given twice to --text-column or --label-column."
        )
    return layout


def chosen_columns(
    names: list[str], role: str, source: Source, options: ReadOptions
) -> tuple[int, ...]:
    """Return the columns that the user chose. A name goes before a number."""
    columns: tuple[int, ...] = ()
    for chosen in options.chosen(role):
        matches = _named(names, chosen) if isinstance(chosen, str) else ()
        if len(matches) > 1:
            raise unclear_column(names, role, matches, source)
        if not matches and not (str(chosen).isdecimal() and 1 <= int(chosen) <= len(names)):
            problem = f"--{role}-column {chosen} matches no column."
            raise source.error(None, f"{problem} The columns are {listing(names)}.")
        columns += matches or (int(chosen) - 1,)
    return columns


def preferred(names: list[str], taken: tuple[int, ...], options: ReadOptions) -> tuple[int, ...]:
    """Return the preferred text columns, if the table has them all."""
    matches = [_named(names, name) for name in options.preferred_columns]
    columns = tuple(match[0] for match in matches if len(match) == 1)
    return columns if len(set(columns) - set(taken)) == len(matches) else ()


def _named(names: list[str], wanted: str) -> tuple[int, ...]:
    exact = tuple(index for index, name in enumerate(names) if name == wanted)
    folded = plain_name(wanted)
    return exact or tuple(index for index, name in enumerate(names) if plain_name(name) == folded)


def _usual_columns(names: list[str], role: str, taken: tuple[int, ...]) -> tuple[int, ...]:
    ranks = [
        _RANKS[role].get(plain_name(name), 0) * (at not in taken) for at, name in enumerate(names)
    ]
    best = max(ranks, default=0)
    return tuple(index for index, rank in enumerate(ranks) if rank == best > 0)


def unclear_column(
    names: list[str], role: str, matches: Sequence[int], source: Source
) -> LexloomError:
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
