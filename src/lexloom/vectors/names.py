"""The format that a vector file's name stands for."""

import os
import re
from pathlib import PurePath

from lexloom.datasets.formats.names import extension_of
from lexloom.errors import LexloomError, Option

_TEXT = ("", ".txt", ".vec", ".w2v", ".word2vec", ".emb", ".vectors")
_FORMATS = dict.fromkeys(_TEXT, "word2vec") | {".bin": "word2vec-binary", ".glove": "glove"}
_VERSION_OR_SIZE = re.compile(r"\.v?\d[\d_-]*[dkmb]?$")  # As in glove.6B.50d.


def format_for(path: str | os.PathLike[str]) -> str:
    suffix = extension_of(PurePath(path))
    if (format := _FORMATS.get(_VERSION_OR_SIZE.sub("", suffix))) is None:
        raise LexloomError(
            f"{path} is named as a {suffix} file, which lexloom does not write for word vectors. "
            "Name it .txt, .vec or .bin, or keep the name and give ",
            Option("format"),
            ". To export a whole model instead, end the name with .mjs or .wasm.",
        )
    return format
