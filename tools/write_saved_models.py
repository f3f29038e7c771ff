"""Rewrite the small models in tests/saved_models, and the predictions expected of them.

They prove that files already in users' hands still load and predict the same. Once a format is
released, add models for the next one beside these and do not rewrite them.
"""

import json
from pathlib import Path

from lexloom import LanguageModel, TextClassifier, load

FOLDER = Path(__file__).parents[1] / "tests" / "saved_models"
TEXTS = ["Warm bread, please!", "café and cheese", "don't kick the ball", "a late goal", "下雨了"]
LABELS = ["food", "food", "sport", "sport", "weather"]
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


def main():
    FOLDER.mkdir(exist_ok=True)
    lines = []
    for name, model, quantize in train():
        path = FOLDER / f"{name}.lexloom"
        model.save(path, quantize=quantize)
        model = load(path)
        predict = model.classify if isinstance(model, TextClassifier) else model.suggest
        for text in PROBES:
            predictions = [(answer, round(chance, 6)) for answer, chance in predict(text, k=2)]
            lines.append({"model": path.name, "text": text, "predictions": predictions})
    content = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    (FOLDER / "expected.jsonl").write_text(content, encoding="utf-8")


if __name__ == "__main__":
    main()
