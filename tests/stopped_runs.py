"""The data and options of the checkpoints in saved_models. They must never change."""

from lexloom import LanguageModel, TextClassifier, TextEmbedder, TextRegressor

TEXTS = ["Warm bread, please!", "café and cheese", "don't kick the ball", "a late goal", "下雨了"]
LABELS = ["food", "food", "sport", "sport", "weather"]


def awkward_data():
    """Near copies, a rare label and an outsize row, all of which later releases treat apart."""
    texts = [" ".join(f"w{(row * step) % 23}" for step in (1, 2, 3, 5)) for row in range(230)]
    texts = [f"{text} {'!' * (row % 7)} n{row % 9}" for row, text in enumerate(texts)]
    labels = ["rare" if row % 77 == 0 else "ab"[row % 23 % 2] for row in range(230)]
    return [*texts, "w1 w2 " * 400], [*labels, "a"]


AWKWARD = awkward_data()
FORMAT_2_RUNS = {
    "held_out": (TextClassifier, {"valid_fraction": 0.2, "ngrams": 1}, AWKWARD),
    "textbook": (TextClassifier, {"pooling": "mean", "dim": 4}, (TEXTS, LABELS)),
    "sparse": (TextClassifier, {"subwords": False}, (["bread", "goal", "rain"] * 171, range(513))),
    "language_model": (LanguageModel, {"dim": 4, "hidden": 4, "valid_fraction": 0.1}, AWKWARD[:1]),
    "embedder": (TextEmbedder, {"dim": 4}, AWKWARD[:1]),
}
RUNS_BY_FORMAT = {
    2: FORMAT_2_RUNS,
    3: FORMAT_2_RUNS | {"regressor": (TextRegressor, {}, (AWKWARD[0], [*map(len, AWKWARD[0])]))},
}
