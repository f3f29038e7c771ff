"""Write the tokenizer's character table from this Python's Unicode data.

The table is part of the model format: writing it with another Unicode version changes how saved
models split text, and so needs a new format version.
"""

import sys
import unicodedata
from pathlib import Path

SPACE, LETTER, SINGLE, MARK, IGNORED, APOSTROPHE, POINT, ANGLE = range(8)
UNICODE_VERSION = "15.1.0"  # Python 3.13

UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "IDEOGRAPHIC", "BOPOMOFO")
UNSPACED_SCRIPTS += ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "TAI ", "NEW TAI", "YI ")
SPECIAL = {"'": APOSTROPHE, "’": APOSTROPHE, ".": POINT, ",": POINT, "<": ANGLE, "_": LETTER}
SPECIAL |= {"\u200b": SPACE, "\u200c": MARK, "\u200d": MARK, "\ufe0e": IGNORED, "\ufe0f": IGNORED}


def kind_of(character):
    code, category = ord(character), unicodedata.category(character)
    if character in SPECIAL:
        return SPECIAL[character]
    if character.isspace() or category == "Cc":
        return SPACE
    if category in ("Cf", "Cs"):
        return IGNORED
    if category[0] == "M" or 0x1F3FB <= code <= 0x1F3FF:  # The range is the emoji skin tones.
        return MARK
    if category[0] in "PS" or 0x1F000 <= code < 0x40000:  # Emoji and Han, present and future.
        return SINGLE
    unspaced = unicodedata.name(character, "").startswith(UNSPACED_SCRIPTS)
    return SINGLE if unspaced and category != "Nd" else LETTER


def plain_form(character):
    """Full-width letters and digits, and the curly apostrophe, read as their ASCII twins."""
    if "０" <= character <= "ｚ" and character.isalnum():
        return unicodedata.normalize("NFKC", character)
    return "'" if character == "’" else character


def main():
    if unicodedata.unidata_version != UNICODE_VERSION:
        sys.exit(f"This needs a Python with Unicode {UNICODE_VERSION}.")
    lines = [
        f"# Unicode {UNICODE_VERSION}, by tools/write_character_table.py. Each line starts a run:",
        "# first code point, kind, distance to the plain form, distance to lower case",
    ]
    previous = None
    for code in range(sys.maxunicode + 1):
        character = chr(code)
        plain, lower = ord(plain_form(character)), ord(character.lower()[0])
        run = f"{kind_of(character)} {plain - code} {lower - code}"
        if run != previous:
            lines.append(f"{code} {run}")
        previous = run
    target = Path(__file__).parents[1] / "src/lexloom/text/characters.txt"
    target.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
