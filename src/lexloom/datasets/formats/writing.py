"""What the writers of all formats share."""

from collections.abc import Container, Iterable
from typing import BinaryIO

from lexloom.datasets.columns import quote
from lexloom.datasets.records import Source


def write_lines(file: BinaryIO, batches: Iterable[Iterable[bytes]]) -> None:
    """One input's last line may have no end, and must not run into the next input's first."""
    gap = b""
    for data in filter(None, map(b"".join, batches)):
        file.writelines([gap, data])
        gap = b"" if data[-1] in b"\r\n" else b"\n"


def unique_names(names: list[str]) -> list[str]:
    """Name the columns for a format in which none may be blank or the same as another."""
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = name or f"column_{number}"
        while name in unique:
            name += f"_{number}"
        unique[name] = None
    return list(unique)


def refuse_clash(names: Iterable[str], fields: Container[str], source: Source) -> None:
    for name in names:
        if name.strip() in fields:
            raise source.error(
                None,
                f"it already has a field {quote(name)}. "
                "Name the new fields apart with --field-prefix, such as --field-prefix new_.",
            )


def first_step(path: str, names: Container[str]) -> tuple[str, str]:
    """Split `meta.scores` into a field and the rest, unless a field has that very name."""
    name, _, rest = path.partition(".")
    return (path, "") if path in names else (name, rest)


def not_an_object(name: str) -> str:
    return f"the field {quote(name)} is not an object, so --into cannot add to it."
