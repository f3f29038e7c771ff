"""What the writers of all formats share."""

from collections.abc import Container, Iterable
from typing import BinaryIO

from lexloom.datasets.columns import quote
from lexloom.datasets.records import Batch, Columns, Fields, Source


class Sink:
    """Writes batches of records to one file, each record followed by the values of `fields`.

    With `into`, those go inside that object. With `verbatim`, formulas are not escaped.
    """

    def __init__(self, file: BinaryIO, fields: Fields, into: str | None, verbatim: bool) -> None:
        self.file, self.fields, self.into, self.verbatim = file, fields, into, verbatim
        self.escaped = 0
        self._mid_line = False

    def write(self, batch: Batch, added: Columns) -> None:
        raise NotImplementedError

    def close(self, finished: bool) -> None:
        """Write what was held back if the file is `finished`, and clean up in any case."""

    def put_lines(self, pieces: Iterable[bytes]) -> None:
        if data := b"".join(pieces):
            # One file's last line may have no end, and must not run into the next file's first.
            self.file.writelines([b"\n" * self._mid_line, data])
            self._mid_line = data[-1] not in b"\r\n"


def refuse_clash(names: Iterable[str], fields: Fields, source: Source) -> None:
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
