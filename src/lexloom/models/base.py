"""What every kind of model shares, whether or not it can be trained."""

import dataclasses
import html
import os
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from lexloom.errors import LexloomError
from lexloom.models.protocols import Exportable, Model, require
from lexloom.options import Options, as_path
from lexloom.vectors import WordVectors


class BaseModel(Options, Model):
    """The constructor only stores options. What a model has learned ends in `_`."""

    kind: ClassVar[str]
    text_columns_: Sequence[str] = ()
    _vectors: WordVectors | None = None

    def _word_vectors(self) -> WordVectors:
        raise NotImplementedError

    def _summary(self) -> dict[str, Any]:
        """The facts that a notebook shows."""
        raise NotImplementedError

    @property
    def vectors(self) -> WordVectors:
        if self._vectors is None:
            self._vectors = self._word_vectors()
        return self._vectors

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model as WebAssembly: an ES module to a `.mjs` file, or a bare `.wasm`."""
        from lexloom.wasm.modules import write_module

        write_module(require(self, Exportable, "WebAssembly")._program(), as_path("path", path))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **options: Any) -> Self:
        if unknown := options.keys() - self.get_params().keys():
            raise LexloomError(f"{type(self).__name__} has no option {min(unknown)}.")
        vars(self).update(options)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={getattr(self, field.name)!r}"
            for field in dataclasses.fields(self)
            if getattr(self, field.name) is not field.default
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{name.replace('_', ' ')}</th><td>{html.escape(_brief(value))}</td></tr>"
            for name, value in self._summary().items()
            if value is not None
        )
        return f"<table><caption><b>{type(self).__name__}</b></caption>{rows}</table>"


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value[:8])) + (f" … ({len(value)})" if len(value) > 8 else "")
    return format(value, {float: ".4g", int: ","}.get(type(value), ""))
