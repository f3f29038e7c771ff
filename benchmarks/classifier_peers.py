"""fastText, tuned for each set, and tf-idf SVMs."""

import os
import random
import re

import fasttext
import numpy as np
from measuring import timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

THREADS = len(os.sched_getaffinity(0))
TUNING = {
    "langid": {"wordNgrams": 1, "minn": 2, "maxn": 4},
    "nsmc": {"minn": 2, "maxn": 4, "epoch": 5},
    "cooking": {"loss": "ova"},
}
_STANDS_ALONE = re.compile(r"([!-/:-@\[-`{-~\u3000-\u303f\u4e00-\u9fff\uff00-\uff20])")


def normalise(text):
    """Lower case, with punctuation and Han characters spaced out."""
    return " ".join(_STANDS_ALONE.split(text.lower())).replace("\n", " ")


def _as_lists(labels):
    return [[one] if isinstance(one, str) else one for one in labels]


def precision_at_1(predicted, labels):
    return 100 * np.mean(
        [one in true for one, true in zip(predicted, _as_lists(labels), strict=True)]
    )


def prepare_fasttext(name, train, folder):
    """Write a shuffled file of normalised text, and return the options for it."""
    labels = _as_lists(train.labels)
    lines = [
        f"{' '.join(f'__label__{label}' for label in own)} {normalise(text)}\n"
        for text, own in zip(train.texts, labels, strict=True)
    ]
    random.Random(0).shuffle(lines)
    (folder / "fasttext.txt").write_text("".join(lines))
    width = 64 if len({label for own in labels for label in own}) >= 10 else 16
    usual = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "dim": width, "thread": THREADS}
    return usual | TUNING.get(name, {})


def fit_fasttext(name, train, folder, **changes):
    """The model, and the seconds that it took from the prepared file."""
    options = prepare_fasttext(name, train, folder) | changes
    return timed(fasttext.train_supervised, str(folder / "fasttext.txt"), verbose=0, **options)


def fasttext_accuracy(model, test):
    labels, _ = model.predict([normalise(text) for text in test.texts])
    return precision_at_1([top[0].removeprefix("__label__") for top in labels], test.labels)


def svm_accuracy(texts, labels, test, characters):
    blocks = [TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\S+")]
    if characters:
        blocks.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True))
    texts, questions = ([normalise(text) for text in part] for part in (texts, test.texts))
    if isinstance(labels[0], str):
        model = make_pipeline(make_union(*blocks), LinearSVC()).fit(texts, labels)
        return precision_at_1(model.predict(questions), test.labels)
    columns = MultiLabelBinarizer()
    model = make_pipeline(make_union(*blocks), OneVsRestClassifier(LinearSVC()))
    scores = model.fit(texts, columns.fit_transform(labels)).decision_function(questions)
    return precision_at_1(columns.classes_[scores.argmax(axis=1)], test.labels)
