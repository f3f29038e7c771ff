"""The exception that a user's mistake raises."""

from typing import NamedTuple


class Option(NamedTuple):
    """An option, perhaps with a value, as a part of a message."""

    name: str
    value: object = None

    def as_keyword(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"

    def as_flag(self) -> str:
        flag = f"--{'no-' * (self.value is False)}{self.name.replace('_', '-')}"
        return flag if isinstance(self.value, bool | None) else f"{flag} {self.value}"


class LexloomError(ValueError):
    """Bad input, a bad option or a bad file. The message names the place and the cause.

    It is given in parts, so that each `Option` in it can be spelled as the user types it.
    """

    def __init__(self, *parts: str | Option) -> None:
        super().__init__("".join(p.as_keyword() if isinstance(p, Option) else p for p in parts))
        self.parts = parts

    def with_flags(self) -> str:
        """The message for the command line."""
        return "".join(p.as_flag() if isinstance(p, Option) else p for p in self.parts)


class NotFittedError(LexloomError, AttributeError):
    """As in scikit-learn, `hasattr` is false for what a model has yet to learn."""
