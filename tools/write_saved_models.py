"""Write small models and checkpoints of the present format to tests/saved_models.

They prove that files already in users' hands still load and predict the same. So never run this
once the format is released.
"""

import json
import sys
import tempfile
from pathlib import Path

from lexloom import LanguageModel, TextClassifier, TextEmbedder, TextRegressor, load
from lexloom.storage.model_file import FORMAT_VERSION

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from stopped_runs import LABELS, RUNS_BY_FORMAT, TEXTS

FOLDER = Path(__file__).parents[1] / "tests" / "saved_models" / f"format_{FORMAT_VERSION}"
PROBES = ["warm cheese", "Don’t kick", "goals and breads", "下雨", "cafe\u0301 zzz", ""]


def train():
    """Each model by name, and whether it is saved in 8 bits."""
    small = {"dim": 8, "hidden": 16, "epochs": 60, "learning_rate": 0.02, "threads": 1}
    tags = [
        [label, "short"] if len(text) < 12 else [label]
        for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    yield "language_model", LanguageModel(**small, context=2).fit(TEXTS), False
    yield "language_model_8_bit", LanguageModel(**small, context=4).fit(TEXTS), True
    yield "word_classes", LanguageModel(**small, word_classes=3, ngrams=3).fit(TEXTS * 3), False
    windows = [[0, 1], [1, 2], [2, 0]], [2, 0, 1], ["warm", "cheese", "kick"]
    yield (
        "windows",
        LanguageModel(**small, tied=False, activation="sigmoid").fit_windows(*windows),
        False,
    )
    yield "classifier", TextClassifier(threads=1).fit(TEXTS, LABELS), False
    yield "multi_label_8_bit", TextClassifier(threads=1).fit(TEXTS, tags), True
    textbook = TextClassifier(dim=4, pooling="sum", subwords=False, threads=1)
    yield "two_labels", textbook.fit(TEXTS, [1, 1, 0, 0, 0]), False
    yield "embedder", TextEmbedder(dim=4, threads=1).fit([*TEXTS, "warmer breads"] * 9), False
    phrases = TextEmbedder(dim=4, phrases=True, threads=1)
    yield "phrases_8_bit", phrases.fit([*TEXTS, "warmer breads"] * 9), True
    yield "regressor", TextRegressor(threads=1).fit(TEXTS, [4.5, 4, 2, 1, -3]), False


def answers(model, text):
    if isinstance(model, TextEmbedder):
        return list(enumerate(model.embed([text])[0].tolist()))
    if isinstance(model, TextRegressor):
        return list(enumerate(model.predict([text]).tolist()))
    return (model.classify if isinstance(model, TextClassifier) else model.suggest)(text, k=2)


def write_checkpoints(folder):
    """Each run after the third of six epochs, and the losses of all six."""
    folder.mkdir(parents=True, exist_ok=True)
    losses = {}
    for name, (kind, options, data) in RUNS_BY_FORMAT[FORMAT_VERSION].items():
        with tempfile.TemporaryDirectory() as epochs:
            model = kind(**options, epochs=6, threads=1).fit(*data, checkpoints=epochs)
            (folder / f"{name}.partial").write_bytes(Path(epochs, "epoch-003.lexloom").read_bytes())
        losses[name] = [record["loss"] for record in model.history_]
    (folder / "losses.json").write_text(json.dumps(losses) + "\n")


def main():
    write_checkpoints(FOLDER / "checkpoints")
    lines = []
    for name, model, quantize in train():
        path = FOLDER / f"{name}.lexloom"
        model.save(path, quantize=quantize)
        model = load(path)
        for text in PROBES:
            predictions = [(answer, round(value, 6)) for answer, value in answers(model, text)]
            lines.append({"model": path.name, "text": text, "predictions": predictions})
    content = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    (FOLDER / "expected.jsonl").write_text(content, encoding="utf-8")


if __name__ == "__main__":
    main()
