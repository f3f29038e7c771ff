"""Finds installed fonts for the characters that Matplotlib's own font lacks."""

import contextlib
import unicodedata
import warnings
from collections.abc import Iterable, Iterator

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties
from matplotlib.ft2font import FT2Font

# It ships with Matplotlib, and covers Latin, Greek and Cyrillic.
_BASE_FAMILY = "DejaVu Sans"
# Matplotlib's fonts for mathematics put symbols at letters' codes, and Last Resort draws boxes.
_UNSUITABLE = ("cm", "STIX", "Last Resort", "LastResort")


def families_for(texts: Iterable[str]) -> list[str]:
    """Font families that draw `texts` between them. Warns once if some characters have none."""
    texts = list(texts)
    families = [_BASE_FAMILY]
    # Joiners, and the selectors of a glyph's variant, need no glyph themselves.
    missing = {
        character
        for character in set("".join(texts))
        if unicodedata.category(character) != "Cf" and not "\ufe00" <= character <= "\ufe0f"
    }
    missing -= _covered(_file_of(_BASE_FAMILY), missing)
    candidates = _installed_fonts()
    while missing and (font := next(candidates, None)):
        if font.name in families or not _covered(font.fname, missing):
            continue
        # The family's name may resolve to another of its files, and that is the one that counts.
        if covered := _covered(_file_of(font.name), missing):
            families.append(font.name)
            missing -= covered
    if missing:
        affected = [text for text in texts if not missing.isdisjoint(text)]
        warnings.warn(
            f"No installed font can draw some words, such as {affected[0]!r} ({len(affected):,} in "
            "all), so they show as boxes. Install a font for their script, such as one of the "
            "Noto family, or save as SVG or HTML, which use the viewer's fonts.",
            stacklevel=2,
        )
    return [*families, "sans-serif"]  # The last is for a viewer of SVG that lacks the others.


def _file_of(family: str) -> str:
    return font_manager.findfont(FontProperties(family=[family]))


def _covered(file: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(file)
    except (OSError, RuntimeError):  # Removed since it was listed, or made of colour bitmaps.
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


def _installed_fonts() -> Iterator[FontEntry]:
    manager = font_manager.fontManager
    yield from _best_first(manager.ttflist)
    # Matplotlib lists fonts once and keeps the list, so it misses any that were installed since.
    listed = len(manager.ttflist)
    for file in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            manager.addfont(file)
    yield from _best_first(manager.ttflist[listed:])


def _best_first(fonts: list[FontEntry]) -> list[FontEntry]:
    suitable = [f for f in fonts if f.style == "normal" and not f.name.startswith(_UNSUITABLE)]
    return sorted(suitable, key=lambda f: ("Sans" not in f.name, f.weight != 400, f.name))
