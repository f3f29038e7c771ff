"""What the writers of all formats share."""

from collections.abc import Iterable
from typing import BinaryIO

from lexloom.datasets.records import Batch, Columns, Fields


class Sink:
    """Writes batches of records to one file, each record followed by the values of `fields`."""

    def __init__(self, file: BinaryIO, fields: Fields) -> None:
        self.file = file
        self.fields = fields
        self._mid_line = False

    def write(self, batch: Batch, added: Columns) -> None:
        raise NotImplementedError

    def close(self, finished: bool) -> None:
        """Write what was held back if the file is `finished`, and clean up in any case."""

    def put_lines(self, lines: Iterable[bytes]) -> None:
        if data := b"".join(lines):
            # One file's last line may have no end, and must not run into the next file's first.
            self.file.writelines([b"\n" * self._mid_line, data])
            self._mid_line = data[-1] not in b"\r\n"
