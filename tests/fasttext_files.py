"""Small models that fastText itself trains, and texts to try them on."""

import functools
import random
import tempfile
from pathlib import Path

import fasttext

_LETTERS = "abcdeéñßжя中文😀"
SUPERVISED = {
    "softmax": {},
    "hierarchical": {"loss": "hs", "wordNgrams": 2},
    "one-vs-all": {"loss": "ova", "wordNgrams": 3},
    "negative sampling": {"loss": "ns"},
    "subwords": {"minn": 2, "maxn": 4, "wordNgrams": 2},
    "single characters": {"minn": 1, "maxn": 2, "dim": 100},
    "quantised": {"wordNgrams": 2, "quantize": {"dsub": 3}},
    "pruned": {"minn": 2, "maxn": 3, "wordNgrams": 2, "quantize": {"cutoff": 400, "qnorm": True}},
    "quantised output": {"labels": 260, "quantize": {"cutoff": 300, "qout": True, "qnorm": True}},
    "one label": {"labels": 1, "loss": "hs"},
}
UNSUPERVISED = {
    "skip-gram": {"model": "skipgram"},
    "cbow": {"model": "cbow", "loss": "hs", "minn": 1},
    "no subwords": {"model": "skipgram", "maxn": 0},
}
AWKWARD = [
    *("", " ", "</s>", "a </s> b", "a</s> <s>", "__label__0 __label__new a", "__label_ a", "!"),
    *("a\tb\vc\fd\re\0ab", "a\xa0b\u3000c\x1cd", "e\u0301 É A", "ab" * 40, "a b " * 2000),
]


def _words(count, seed):
    chance = random.Random(seed)
    lengths = chance.choices([1, 2, 3, 5, 8, 9, 20], k=count)
    return ["".join(chance.choices(_LETTERS, k=length)) for length in lengths]


WORDS, UNSEEN = _words(600, 0), _words(100, 1)


def labelled(count, labels=7, seed=0):
    """Texts, and their labels: these are unevenly common, and each has words of its own."""
    chance = random.Random(seed)
    names = [row if row < labels else int(labels * chance.random() ** 2) for row in range(count)]
    rows = (chance.choices(WORDS[name::labels], k=3) + chance.sample(WORDS, 3) for name in names)
    return [" ".join(row) for row in rows], list(map(str, names))


def texts_to_try():
    texts, _ = labelled(200, seed=1)
    return [*texts, *map(" ".join, zip(texts, UNSEEN, strict=False)), *UNSEEN, *AWKWARD]


@functools.cache
def trained(name, prefix="__label__"):
    """fastText's model as it loads it, and the bytes of its file."""
    options = {"dim": 8, "bucket": 500, "minCount": 1, "thread": 1, "verbose": 0}
    options |= (SUPERVISED | UNSUPERVISED)[name]
    quantize, (texts, labels) = (
        options.pop("quantize", None),
        labelled(800, options.pop("labels", 7)),
    )
    with tempfile.TemporaryDirectory() as folder:
        data, path = Path(folder, "data"), Path(folder, "model")
        if name in SUPERVISED:
            lines = map(f"{prefix}{{}} {{}}\n".format, labels, texts)
            data.write_text("".join(lines), "utf-8")
            model = fasttext.train_supervised(str(data), epoch=20, lr=0.5, label=prefix, **options)
        else:
            data.write_text("\n".join(texts), "utf-8")
            model = fasttext.train_unsupervised(str(data), epoch=2, t=1, **options)
        if quantize:
            model.quantize(**quantize)
        model.save_model(str(path))
        return fasttext.load_model(str(path)), path.read_bytes()
