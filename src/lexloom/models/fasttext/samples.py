"""Tiny fastText files for `lexloom compile`: one word, two labels, one column and no weights."""

import struct
from collections.abc import Iterator
from typing import Any

from lexloom.kinds import KINDS
from lexloom.models.fasttext.matrices import CENTROIDS
from lexloom.storage.loading import load


def models(texts: list[str]) -> Iterator[Any]:
    entries = struct.pack("<" + "2sqb" * 3, b"a", 1, 0, b"b", 1, 1, b"c", 1, 1)
    dictionary = struct.pack("<3i2q", 3, 1, 2, 3, 0) + entries  # Pruned to no buckets.
    quantised = struct.pack(f"<2?2qiB4i{4 * CENTROIDS}x", True, False, 1, 1, 1, 0, 1, 1, 1, 1)
    dense = struct.pack("<?2q2f", False, 2, 1, 0, 0)
    for loss in (1, 2, 3):  # Negative sampling predicts as one-vs-all does.
        header = struct.pack("<13id", 12, 1, 0, 0, 0, 0, 1, loss, 3, 0, 0, 0, 0, 0)
        yield load(
            b"".join([KINDS["fasttext"].signature or b"", header, dictionary, quantised, dense])
        )
