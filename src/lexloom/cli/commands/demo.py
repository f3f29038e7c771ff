"""`lexloom demo`: three models, from text to report, with nothing to download."""

from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

import click

import lexloom
from lexloom import viz
from lexloom.cli.demo_data import PHRASES, manual_sentences
from lexloom.cli.parameters import output_option, threads_option
from lexloom.cli.terminal import note, show, show_table
from lexloom.errors import LexloomError
from lexloom.storage.atomic import check_output, make_folder

if TYPE_CHECKING:
    from lexloom import LanguageModel, TextClassifier, TextEmbedder

_WORDS = ("exception", "integer", "loop", "dictonary")
_PROMPTS = ("if an exception is", "the return value", "a class")
_NEW_PHRASES = ("great work", "poor", "nice effort", "not done")
_MAP_WORDS = 150
_FILES = {
    "report.html": "open this one first: it holds the language model, to try as you type",
    "map.png": "the commonest words, placed by their vectors",
    "curves.png": "the language model's loss and accuracy by epoch",
    "classifier-curves.png": "the same for the classifier",
    "vectors.lexloom": "the word vectors",
    "lm.lexloom": "the language model",
    "classifier.lexloom": "the classifier",
}
_OWN_FILES = (
    "lexloom train vectors corpus.txt -o vectors.lexloom",
    "lexloom train lm corpus.txt -o lm.lexloom",
    "lexloom train classifier reviews.csv -o classifier.lexloom",
)


@click.command("demo")
@output_option(
    "The folder to write to.",
    metavar="DIR",
    required=False,
    default="lexloom-demo",
    show_default=True,
)
@threads_option
def command(output: str, threads: int | None) -> None:
    """Train three kinds of model on built-in text, and show the results."""
    folder = Path(output)
    make_folder(folder)
    for name in _FILES:
        check_output(folder / name)
    exporting = _start_compiling(threads)
    training, held_out = manual_sentences()
    note(f"Learning word vectors from {len(training):,} sentences of Python's manual.")
    embedder = lexloom.TextEmbedder(threads=threads).fit(training)
    _show_neighbours(embedder)
    classifier = lexloom.TextClassifier(threads=threads).fit(list(PHRASES), list(PHRASES.values()))
    note("Training a language model on the same sentences.")
    model = lexloom.LanguageModel(threads=threads).fit(training, progress=True)
    _show_language_model(model, held_out)
    _show_classifier(classifier)
    for name, trained in {"vectors": embedder, "lm": model, "classifier": classifier}.items():
        trained.save(folder / f"{name}.lexloom")

    note("Drawing the map, the curves and the report.")
    title = "A language model of Python's manual"
    viz.save_map(embedder, folder / "map.png", _MAP_WORDS, title="The words of Python's manual")
    viz.save_curves(model, folder / "curves.png", title=title)
    viz.save_curves(
        classifier, folder / "classifier-curves.png", title="A classifier of ten phrases"
    )
    exporting.join()
    viz.save_report(model, folder / "report.html", held_out, title=title, live=True)
    show("Files")
    show_table([("", folder / name, purpose) for name, purpose in _FILES.items()], "<<<")
    show()
    show("On your own files (one text a line; a table with text and label columns):")
    show_table([("", line) for line in _OWN_FILES], "<<")


def _start_compiling(threads: int | None) -> Thread:
    """A first run needs these kernels last, and they take longest. Returns the report's thread."""
    from lexloom.runtime import precompile
    from lexloom.wasm.numba_ir import kernels_ir

    def for_report() -> None:
        with suppress(LexloomError):  # The report tries again, and shows it.
            kernels_ir(list(map(precompile.resolve, calls)))

    precompile.expect(["train language_model", "use language_model", "use classifier"], threads)
    calls = precompile.signatures()["wasm language_model"] if threads != 1 else []
    (thread := Thread(target=for_report, daemon=True)).start()
    return thread


def _show_neighbours(embedder: "TextEmbedder") -> None:
    vectors, rows = embedder.vectors, []
    for word in _WORDS:
        nearest = ", ".join(other for other, _ in vectors.most_similar(word, 5))
        rows.append(("", word if word in vectors else f"{word} (never seen)", nearest))
    show("Word vectors: each word's nearest neighbours")
    show_table(rows, "<<<")
    show()


def _show_language_model(model: "LanguageModel", held_out: list[str]) -> None:
    scores = model.evaluate(held_out)
    show()
    show(f"Language model, on {len(held_out):,} held-out sentences")
    show(
        f"  accuracy {scores.accuracy:.1%} on the next word, out of {len(model.vocabulary_):,}; "
        f"perplexity {scores.perplexity:.0f}, or {scores.perplexity_without_oov:.0f} without "
        "unknown words"
    )
    rows = []
    for prompt in _PROMPTS:
        words = (f"{word} {p:.0%}" for word, p in model.suggest(prompt, 4))
        rows.append(("", f"{prompt} ...", *words))
    show_table(rows, "<<<<<<")
    show()


def _show_classifier(model: "TextClassifier") -> None:
    right = round(model.score(list(PHRASES), list(PHRASES.values())) * len(PHRASES))
    show("Classifier, on ten phrases from Jason Brownlee's embedding tutorial")
    show(f"  {right} of {len(PHRASES)} right on its training data; too few to hold any out")
    rows = [
        ("", phrase, label, f"{probability:.0%}")
        for phrase in _NEW_PHRASES
        for label, probability in model.classify(phrase)
    ]
    show_table(rows, "<<<>")
    show()
