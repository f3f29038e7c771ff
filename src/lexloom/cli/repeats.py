"""Click keeps only the last of an option that is given twice. This keeps that from going unseen."""

from collections import Counter

import click

from lexloom.cli.terminal import note


class Setting(click.Option):
    """An option that scripts append to a command line in order to override it."""


def check_repeats(command: click.Command | None, arguments: list[str]) -> None:
    while isinstance(command, click.Group):
        command, arguments = command.commands.get("".join(arguments[:1])), arguments[1:]
    if command is None:
        return
    parser = command.make_parser(click.Context(command, resilient_parsing=True))
    for option, count in Counter(parser.parse_args(list(arguments))[2]).items():
        if count < 2 or not isinstance(option, click.Option) or option.multiple:
            continue
        if isinstance(option, Setting) or option.secondary_opts:
            note(f"{option.opts[-1]} is given {count} times, and the last one counts.")
        elif not option.is_flag:
            raise click.UsageError(
                f"{option.opts[-1]} takes one value, and is given {count} times."
            )
