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
# D is a digit, and U the whole of "<unk>". Version 2 adds Z for a joiner, V for a selector or a
# tag, K for the keycap and F for half a flag.
_NEW_KINDS = {
    "Z": "\u200d\u1039\u17d2\u1a60",
    "V": "\ufe0e\ufe0f" + "".join(map(chr, range(0xE0020, 0xE0080))),
    "K": "\u20e3",
    "F": "".join(map(chr, range(0x1F1E6, 0x1F200))),
    "S": "\u2139",
    "M": "\u0e33\u0eb3\uff9e\uff9f",
    "L": "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2\U000110bd\U000110cd",
}
_NEW_KIND = {character: kind for kind, all_of in _NEW_KINDS.items() for character in all_of}
_DIGIT = "D(?!I*[VK])"
_TOKEN = re.compile(
    rf"U|(?:[LMZK]|{_DIGIT})(?:[LMIZVK]|{_DIGIT}|A(?=[LD])|(?<=D)P(?=D))*|(?:FF|[SAPFD])[MIZVK]*"
)
_PICTURE = "[\u2190-\u2bff\U0001f000-\U0001ffff]"

_PIECES = [
    *"ZéÉßİǅ1９Ａ猫かก\u0e31한\u1112\u1161ع😀🏽_-!<>'’.,",
    *("ab", "AB", "23", "हि", "न्दी", "<unk>", "<UNK>", "<unk", "</s>", "UNK", "''", "n't"),
    *"      \t\n\r\0\x1e\x85\xa0\xad\u0301\u030c\u200b\u200d\u2028\ufe0f\ufeff\ud800\udfff",
    *(
        "J\u030c",
        "\U0010ffff",
        "ı",
        "ς",
        "Σ",
        "ά",
        "ᾷ",
        "ﬃ",
        "ե",
        "Ւ",
        "և",
        "Ꭰ",
        "\u0307",
        "\u0345",
    ),
    *("\u200d😀", "🇫", "🇷", "\u20e3", "\U000e0067", "ក", "\u17d2ក", "\u0e33"),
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


def split(text, name="unicode", lowercase=True, version=2):
    """The tokens before folding."""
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
            if version > 1 and name == "unicode":
                kind = _NEW_KIND.get(piece, kind)
            if version > 1 and lowercase and "CHEROKEE" in unicodedata.name(piece, ""):
                spelling = piece.upper()
        # An ignored character is not there at all, except to what looks ahead.
        if kind != "I" or kinds[-1:] in ("A", "P", "Z", "F"):
            kinds += kind
            spellings.append("" if kind == "I" else spelling)
    tokens, is_single = [], False
    for match in _TOKEN.finditer(kinds):
        start, stop = match.span()
        joins = is_single and kinds[start - 1 : start + 1] == "ZS"
        is_single = bool(re.match("[SAPF]|DI*[VK]", kinds[start:]))
        shown = (at for at in range(start, stop) if is_single or kinds[at] != "V")
        token = "".join(spellings[at] for at in shown)
        if joins and _are_joined(tokens[-1], token):
            token = tokens.pop() + token
        tokens.append(token)
    return tokens


def _are_joined(first, second):
    if first[-1] == "\u200d":
        return re.match(_PICTURE, first) and re.match(_PICTURE, second)
    return ord(first[-1]) >> 7 == ord(second[0]) >> 7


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
