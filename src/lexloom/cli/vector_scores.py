"""The part of `lexloom eval` that scores word vectors, of any model or file."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from lexloom.cli.terminal import show, show_json, show_table

if TYPE_CHECKING:
    from lexloom.vectors.scores import VectorScores


def show_vector_scores(
    source: Any, paths: Sequence[str], reading: dict[str, Any], as_json: bool
) -> None:
    vectors = getattr(source, "vectors", source)
    column, *others = reading["label_column"] or [None]
    if others:
        raise click.UsageError("Word pairs take one --label-column.")
    results = {
        path: vectors.evaluate(path, encoding=reading["encoding"], label_column=column)
        for path in paths
    }
    if as_json:
        fields = {path: asdict(scores) for path, scores in results.items()}
        show_json(fields if len(paths) > 1 else fields[paths[0]])
        return
    rows = [["", "measure", "score", "covered", "of", "known words only", "items"]]
    for path, scores in results.items():
        rows.append(_row(path, scores))
        rows += [_row(f"  {name}", section) for name, section in scores.sections.items()]
    if all(scores.known == scores.covered for scores in results.values()):
        rows = [row[:-2] for row in rows]  # The last two columns would only repeat the others.
    show_table(rows, "<<>>>>>")
    for path, scores in results.items():
        if scores.column is not None:
            show(f"The ratings of {path} are its column {scores.column}.")


def _row(name: str, scores: "VectorScores") -> list[str]:
    measure, style = ("Spearman", ".3f") if scores.task == "pairs" else ("accuracy", ".1%")
    score, known_score = (
        "-" if value is None else format(value, style)
        for value in (scores.score, scores.known_score)
    )
    counts = f"{scores.covered:,}", f"{scores.total:,}"
    return [name, measure, score, *counts, known_score, f"{scores.known:,}"]
