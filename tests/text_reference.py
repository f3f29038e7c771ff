"""The tokenizer's and the features' rules in plain Python, and odd texts to try them on."""

import bisect
import re
import unicodedata
from collections import Counter
from pathlib import Path

import lexloom

_TABLE = Path(lexloom.__file__).parent / "text" / "characters.txt"
_RUNS = [tuple(map(int, line.split())) for line in _TABLE.read_text().splitlines()[2:]]
_FIRSTS = [run[0] for run in _RUNS]
# A letter for each kind: space, letter, single, mark, ignored, apostrophe, point, angle.
_KINDS = " LSMIAPS"
# D is a digit, and U the whole of "<unk>".
_TOKEN = re.compile(r"U|[LDM](?:[LDMI]|A(?=[LD])|(?<=D)P(?=D))*|[SAP][MI]*")

_PIECES = [
    *"ZéÉßİǅ1９Ａ猫かก\u0e31한\u1112\u1161ع😀🏽_-!<>'’.,",
    *("ab", "AB", "23", "हि", "न्दी", "<unk>", "<UNK>", "<unk", "</s>", "UNK", "''", "n't"),
    *"      \t\n\r\0\x1e\x85\xa0\xad\u0301\u030c\u200b\u200d\u2028\ufe0f\ufeff\ud800\udfff",
    *("J\u030c", "\U0010ffff"),
]


def odd_text(chance, longest=12):
    """Mostly the characters that the rules name, and now and then any code point."""
    return "".join(
        chance.choice(_PIECES) if chance.random() < 0.9 else chr(chance.randrange(0x110000))
        for _ in range(chance.randint(0, longest))
    )


def _look_up(character):
    _, kind, to_plain, to_lower = _RUNS[bisect.bisect_right(_FIRSTS, ord(character)) - 1]
    return _KINDS[kind], to_plain, to_lower


def split(text, name="unicode", lowercase=True):
    kinds, spellings = "", []
    pattern = r"(?s)<[uU][nN][kK]>|." if name == "unicode" else r"(?s)."
    for piece in re.findall(pattern, unicodedata.normalize("NFC", text)):
        if len(piece) > 1:
            kind, spelling = "U", "<unk>"
        else:
            kind, to_plain, to_lower = _look_up(piece)
            if name == "whitespace" and kind != " " and unicodedata.category(piece) != "Cs":
                kind, to_plain = "L", 0
            spelling = chr(ord(piece) + to_plain + lowercase * to_lower)
            kind = "D" if spelling in "0123456789" else kind
        # An ignored character is not there at all, except to what looks ahead for a word's rest.
        if kind != "I" or kinds[-1:] in ("A", "P"):
            kinds += kind
            spellings.append("" if kind == "I" else spelling)
    return ["".join(spellings[slice(*token.span())]) for token in _TOKEN.finditer(kinds)]


def ngrams(sequence, shortest, longest):
    return [
        sequence[start : start + length]
        for length in range(shortest, longest + 1)
        for start in range(len(sequence) - length + 1)
    ]


def features(words, longest_phrase, subword_lengths):
    """A text's words, phrases (as tuples) and subwords, with their counts."""
    pieces = [piece for word in words for piece in ngrams(f" {word} ", *subword_lengths)]
    return Counter(words), Counter(ngrams(tuple(words), 2, longest_phrase)), Counter(pieces)
