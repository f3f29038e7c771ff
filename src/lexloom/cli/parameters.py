"""The arguments and options that several commands share, and the models' own options."""

import dataclasses
import functools
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

import click

from lexloom.datasets.formats.names import INPUT_FORMATS
from lexloom.errors import LexloomError, Option
from lexloom.options import Options, Rule, TrainingOptions, rules
from lexloom.storage.atomic import STANDARD_OUTPUT
from lexloom.storage.claims import claimed

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# The library says better than Click what is wrong with a path. The type is for shell completion.
PATH = click.Path(readable=False)


class Checked(click.ParamType):
    """A number that a rule checks, so that the command and Python allow the same values."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.name = "n" if rule.kind is int else "x"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        with suppress(ValueError):  # The rule refuses what is not a number.
            value = self.rule.kind(value)
        try:
            return self.rule.check(param.opts[-1] if param else "The value", value)
        except LexloomError as error:
            raise click.UsageError(str(error), ctx) from None


COUNT = Checked(Rule(int, low=1))
PROBABILITY = Checked(Rule(float, high=1))
SEED = Checked(rules(TrainingOptions)["seed"])


class _ClassWeight(click.ParamType):
    name = "balanced|label=weight,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "balanced":
            return value
        weights, pending = {}, []
        for part in value.split(","):
            pending.append(part)  # A part without a weight is the start of a label with a comma.
            if "=" in part:
                label, _, weight = ",".join(pending).rpartition("=")
                weights[label.strip()] = Checked(Rule(float)).convert(weight, param, ctx)
                pending = []
        if pending:
            self.fail(f"{value!r} is neither balanced nor like spam=3,ham=1.", param, ctx)
        return weights


def together(*parameters: Decorator) -> Decorator:
    """One decorator that declares them all, in this order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for parameter in reversed(parameters):
            function = parameter(function)
        return function

    return decorate


def model_option(field: dataclasses.Field[Any]) -> Decorator:
    """The flag for a keyword of a model's constructor."""
    rule, name = field.metadata["rule"], Option(field.name).as_flag()
    shared = {"help": field.metadata["help"], "default": field.default, "show_default": True}
    if rule.kind is bool:
        return click.option(f"{name}/--no-{name[2:]}", **shared)
    special = {"pretrained": PATH, "teacher": PATH, "class_weight": _ClassWeight()}
    usual = click.Choice(rule.choices) if rule.choices else Checked(rule)
    return click.option(name, type=special.get(field.name, usual), **shared)


_READER_OPTIONS = {
    "input_format": click.option(
        "--input-format",
        metavar="FORMAT",
        help=f"Overrides the extension: {', '.join(INPUT_FORMATS)}.",
    ),
    "text_column": click.option(
        "--text-column",
        metavar="COLUMN",
        multiple=True,
        help="Its name, such as body or doc.text, or its number from 1. Several are joined.",
    ),
    "label_column": click.option(
        "--label-column",
        metavar="COLUMN",
        multiple=True,
        help="Its name, or its number from 1. Several are one label each, and hold 0 or 1.",
    ),
    "label_separator": click.option(
        "--label-separator", metavar="SEP", help="Splits a cell into several labels."
    ),
    "encoding": click.option(
        "--encoding", metavar="NAME", help="Of input that is not UTF-8, such as cp1252."
    ),
    "header": click.option(
        "--header/--no-header", default=None, help="Whether a table's first row names columns."
    ),
}


def reader_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `reading`: the keywords of `read_dataset` and `stream_dataset`."""

    @functools.wraps(function)
    def call(**values: Any) -> Any:
        reading = {name: values.pop(name) for name in _READER_OPTIONS}
        return function(**values, reading=reading)

    return together(*_READER_OPTIONS.values())(call)


model_argument = click.argument("model_path", metavar="MODEL", type=PATH)
vectors_argument = click.argument("source", metavar="MODEL_OR_VECTORS", type=PATH)
data_argument = click.argument(
    "data", metavar="DATA...", nargs=-1, type=PATH, callback=lambda _, __, paths: paths or ("-",)
)
inputs_argument = click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
threads_option = model_option(*dataclasses.fields(Options))
data_options = together(threads_option, reader_options)
limit_option = click.option("--limit", type=COUNT, help="Use only this many of the first words.")
threshold_option = click.option(
    "--threshold", type=PROBABILITY, help="Give no label that is less likely than this."
)
verbatim_option = click.option(
    "--verbatim",
    is_flag=True,
    help="Do not put ' before CSV and TSV cells that a spreadsheet would run as formulas.",
)
field_options = together(
    click.option("--field-prefix", default="", help="Goes before the name of each added field."),
    click.option("--into", metavar="FIELD", help="Put the added fields inside this object."),
)


def output_option(help: str, claim: bool = True, **settings: Any) -> Decorator:
    """`-o`, which is required unless `settings` say otherwise. `-` is standard output.

    With `claim`, a second command on the same output is refused while this one runs.
    """
    settings = {"required": True, "callback": _checked_output, **settings}
    option = click.option("-o", "--output", type=PATH, help=help, **settings)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(**values: Any) -> Any:
            with claimed(values["output"]) if claim and values["output"] else nullcontext():
                return function(**values)

        return option(call)

    return decorate


def _checked_output(ctx: click.Context, param: click.Parameter, path: str | None) -> str | None:
    if path == "":  # An unset shell variable, most likely, which pathlib would take for ".".
        raise click.BadParameter("the path is empty.")
    return STANDARD_OUTPUT if path == "-" else path
