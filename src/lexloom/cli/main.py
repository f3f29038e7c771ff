"""The `lexloom` command: finds each subcommand's module, and turns failures into messages."""

import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from lexloom.cli.terminal import note, printable
from lexloom.collector import collect_rarely
from lexloom.errors import LexloomError
from lexloom.signals import STOP_SIGNALS, handled

# Each is a module in `commands/` that has a `command`, and imports the library only when run.
COMMANDS = (
    *("demo", "pick", "train", "eval", "compare", "audit", "predict", "explain", "generate"),
    *("score", "filter", "embed", "similar", "map", "curves", "report", "export", "info"),
    "compile",
)
# What a shell reports for any program whose reader has gone.
_CLOSED_PIPE = 128 + getattr(signal, "SIGPIPE", 13)


class _Lexloom(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        collect_rarely()
        try:
            return super().__call__(*args, **kwargs)
        finally:
            gc.freeze()  # Python would search every object once more as it exits.

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"lexloom.cli.commands.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        _prepare_streams()
        with _failures_as_messages(), _signals_as_exits(), _logs_as_notes():
            return super().invoke(ctx)


def _prepare_streams() -> None:
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # Closed by whoever started the command, as `>&-` does.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A word that the locale cannot spell is no reason to stop.
        sys.stdout.reconfigure(errors="backslashreplace")


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def _logs_as_notes() -> Iterator[None]:
    """Show the library's log and warnings as plain lines."""
    log, handler = logging.getLogger("lexloom"), _NoteHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Note: {message}")
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    """SIGTERM and SIGHUP stop a command as Ctrl-C does, so that all get the same clean-up."""
    cause: int = signal.SIGINT

    def interrupt(number: int, frame: object) -> None:
        nonlocal cause
        cause = number
        raise KeyboardInterrupt

    # A signal that is ignored, as under nohup, stays so.
    fatal = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        with handled(fatal, interrupt):
            yield
    except KeyboardInterrupt as stop:
        note(str(stop) or "Stopped.")
        sys.exit(128 + cause)  # As a shell reports it.


@contextmanager
def _failures_as_messages() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        _drop_unwritten_output()
        sys.exit(_CLOSED_PIPE)
    except click.ClickException as error:
        vars(error)["message"] = printable(error.message, keep_lines=True)
        raise
    except LexloomError as error:
        raise click.ClickException(printable(error.with_flags(), keep_lines=True)) from None
    except OSError as error:
        _drop_unwritten_output()
        place = f"{error.filename}: " if error.filename else ""
        raise click.ClickException(printable(f"{place}{error.strerror or error}.")) from None
    except MemoryError:
        raise click.ClickException(
            "There is not enough memory. Use less data, or a smaller --dim or --max-vocab."
        ) from None


def _drop_unwritten_output() -> None:
    """Python flushes standard output as it exits, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    "lexloom",
    cls=_Lexloom,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with `lexloom demo`. `lexloom COMMAND --help` lists a command's options.",
)
@click.version_option(package_name="lexloom")
def main() -> None:
    """Learn word embeddings from your own text, by skip-gram, a language model or a classifier."""
