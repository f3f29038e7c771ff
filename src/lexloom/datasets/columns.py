"""Finding the text and label columns by name or number."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from lexloom.datasets.records import Columns, Findings, ReadOptions, Source
from lexloom.errors import LexloomError

ROLES = ("text", "label")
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
    # In place of the label's, where the labels are numbers.
    "score": ({"score"}, {"rating", "stars"}, {"label", "target"}),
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
        def name(index: int) -> str:
            return quote(self.names[index].strip()) if self.has_header else f"column {index + 1}"

        def columns(indices: tuple[int, ...]) -> str:
            return " and ".join(dict.fromkeys(map(name, indices)))

        parts = [f"text from {columns(self.text)}"]
        if self.label and options.wants_labels:
            parts.append(f"{_noun('label', options)}s from {columns(self.label)}")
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


def _noun(role: str, options: ReadOptions) -> str:
    return "score" if role == "label" and options.purpose == "scored" else role


def chosen_names(role: str, options: ReadOptions) -> list[str]:
    return [name for name in options.chosen(role) if isinstance(name, str) and not name.isdecimal()]


def name_rank(name: str, role: str, options: ReadOptions) -> int:
    """Say how strongly a cell reads as the name of the `text` or `label` column, from 0 up."""
    if len(name) > 200:  # A text, which would be slow to fold.
        return 0
    expected = chosen_names(role, options) or (options.preferred_columns if role == "text" else ())
    if (folded := plain_name(name)) and folded in map(plain_name, expected):
        return len(USUAL_NAMES[role]) + 1
    return _RANKS[_noun(role, options)].get(folded, 0)


def find_layout(
    names: list[str], source: Source, options: ReadOptions, pair: Columns = ()
) -> Layout:
    """Choose among the columns. `pair` has the first cells of two whose names say nothing."""
    label = _chosen(names, "label", source, options) if options.wants_labels else ()
    text = _chosen(names, "text", source, options)
    if pair:
        text = text or ((1 - label[0],) if label else _wordier(pair))
        # Unlike ids, labels repeat.
        if len(text) == 1 and len(set(other := pair[1 - text[0]])) < len(other):
            label = label or (1 - text[0],)
    if not (text := text or _preferred(names, label, options)):
        text = _usual(names, "text", label)
        if len(names) == 1 and not name_rank(names[0], "label", options):
            text = (0,)
        if len(text) != 1:
            raise _unclear(names, "text", text, source)
    if not label:
        usual = _usual(names, _noun("label", options), text)
        if is_repeated(names, usual):
            label = usual
        elif options.wants_labels and (usual or options.purpose != "auto"):
            raise _unclear(names, _noun("label", options), usual, source)
    if len({*text, *label}) < len(text + label):
        problem = "the same column is given twice to --text-column or --label-column."
        raise source.error(None, problem)
    return Layout(names, text, label)


def is_repeated(names: list[str], columns: tuple[int, ...]) -> bool:
    """Say whether the columns have one name, as where Jira gives each label a column `Labels`."""
    return len({names[index].strip() for index in columns}) == 1


def _chosen(names: list[str], role: str, source: Source, options: ReadOptions) -> tuple[int, ...]:
    """Return the columns that the user chose. A name goes before a number."""
    columns: tuple[int, ...] = ()
    for chosen in options.chosen(role):
        matches = _named(names, chosen) if isinstance(chosen, str) else ()
        if len(matches) > 1 and not (role == "label" and is_repeated(names, matches)):
            raise _unclear(names, role, matches, source)
        if not matches and not (str(chosen).isdecimal() and 1 <= int(chosen) <= len(names)):
            problem = f"--{role}-column {chosen} matches no column."
            raise source.error(None, f"{problem} The columns are {listing(names)}.")
        columns += matches or (int(chosen) - 1,)
    return columns


def _preferred(names: list[str], taken: tuple[int, ...], options: ReadOptions) -> tuple[int, ...]:
    """Return the preferred text columns, if the table has them all."""
    matches = [_named(names, name) for name in options.preferred_columns]
    columns = tuple(match[0] for match in matches if len(match) == 1)
    return columns if len(set(columns) - set(taken)) == len(matches) else ()


def _wordier(pair: Columns) -> tuple[int, ...]:
    """Return the one of two columns that is both the longer and the more like running text."""
    lengths = [len("".join(cells).encode(errors="replace")) for cells in pair]
    longer = lengths.index(max(lengths))
    spaces = [sum(cell.strip().count(" ") for cell in pair[at]) for at in (longer, 1 - longer)]
    unspaced_script = not "".join(pair[longer]).isascii() and not spaces[1]
    return (longer,) if spaces[0] > 2 * spaces[1] or unspaced_script else ()


def _named(names: list[str], wanted: str) -> tuple[int, ...]:
    exact = tuple(index for index, name in enumerate(names) if name == wanted)
    folded = plain_name(wanted)
    return exact or tuple(index for index, name in enumerate(names) if plain_name(name) == folded)


def _usual(names: list[str], role: str, taken: tuple[int, ...]) -> tuple[int, ...]:
    ranks = [
        _RANKS[role].get(plain_name(name), 0) * (at not in taken) for at, name in enumerate(names)
    ]
    best = max(ranks, default=0)
    return tuple(index for index, rank in enumerate(ranks) if rank == best > 0)


def _unclear(names: list[str], role: str, matches: Sequence[int], source: Source) -> LexloomError:
    problem = f"no column has a usual name for the {role}"
    if matches:
        problem = f"the {role} could be {' or '.join(quote(names[at]) for at in matches[:5])}"
    advice = f"Choose one by name or number with --{role.replace('score', 'label')}-column."
    if role == "label" and not matches and _usual(names, "score", ()):
        advice += " To predict a number, use `lexloom train regressor`."
    return source.error(None, f"{problem}. The columns are {listing(names)}. {advice}")


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(f"{index} {quote(name)}" for index, name in enumerate(names[:30], 1))
    return shown + (f" and {len(names) - 30} more" if len(names) > 30 else "") or "none"


def quote(text: str) -> str:
    """Show a piece of the file in a message: short, and with no control characters."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
