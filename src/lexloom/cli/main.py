"""The `lexloom` command: finds each subcommand's module, and turns failures into messages."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from lexloom.cli.interrupts import exit_code, signals_as_interrupts
from lexloom.cli.notes import library_notes
from lexloom.cli.repeats import check_repeats
from lexloom.cli.terminal import note, printable
from lexloom.errors import LexloomError

# Each is a module here that has a `command`, and imports the library only once that runs.
COMMANDS = (
    *("demo", "train", "eval", "audit", "predict", "explain", "generate", "score", "filter"),
    *("embed", "similar", "map", "curves", "report", "export", "info", "compile"),
)
# What a shell reports for any program whose reader has gone.
_CLOSED_PIPE = 128 + getattr(signal, "SIGPIPE", 13)
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _Lexloom(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Numba's import leaves so many objects that searching them for cycles, on the way in and
        # again at exit, would take a quarter of a short command's time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            return super().__call__(*args, **kwargs)
        finally:
            gc.freeze()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"lexloom.cli.commands.{cmd_name}").command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        if not ctx.resilient_parsing:
            check_repeats(command, arguments)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        _prepare_streams()
        with _failures_as_messages(), signals_as_interrupts(), library_notes():
            return super().invoke(ctx)


def _prepare_streams() -> None:
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # Closed by whoever started the command, as `>&-` does.
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A word that the locale cannot spell is no reason to stop.
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def _failures_as_messages() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        _drop_unwritten_output()
        sys.exit(_CLOSED_PIPE)
    except KeyboardInterrupt as interrupt:
        note(str(interrupt) or "Stopped.")
        sys.exit(exit_code(interrupt))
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
