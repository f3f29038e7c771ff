"""Tells a saved model's kind, and has that kind's class read it."""

import os
from typing import Any

from lexloom.kinds import KINDS, Kind
from lexloom.storage.model_file import ModelFile, begins_as_model, read_model, refusing
from lexloom.storage.model_source import Loadable, ModelSource, open_source


def load(path: Loadable) -> Any:
    """Load a model or a checkpoint from a path, bytes or an open binary file.

    No code in it is ever run.
    """
    with open_source(path) as source:
        if kind := _other_tools_kind(source):
            return kind.model_class().from_source(source)
        with read_model(source) as file:
            kind = _own_kind(file)
        model_class = kind.model_class()  # A failure to import is no fault of the file's.
        with refusing(source.name):
            return model_class._from_file(file)


def read_info(path: Loadable) -> dict[str, Any]:
    """What `info()` of the loaded model gives. Our own files have it in their header."""
    with open_source(path) as source:
        if kind := _other_tools_kind(source):
            return dict(kind.model_class().from_source(source).info())
        with read_model(source) as file:
            _own_kind(file)
            return {"format_version": file.header["format_version"], **file.header["info"]}


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether the path is a regular file that begins as a model of any kind does."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    with open_source(path) as source:
        return begins_as_model(source) or _other_tools_kind(source) is not None


def _own_kind(file: ModelFile) -> Kind:
    name = file.header["info"]["kind"]
    if name not in KINDS or KINDS[name].signature:
        raise ValueError(f"its kind is {name!r}, which this lexloom does not know")
    return KINDS[name]


def _other_tools_kind(source: ModelSource) -> Kind | None:
    for kind in KINDS.values():
        if kind.signature and source.opening.startswith(kind.signature):
            return kind
    return None
