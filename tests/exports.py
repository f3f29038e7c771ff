"""Two hosts for exported models, Node and wasmtime, and texts that try every rule."""

import json
import random
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from corpora import topics

from lexloom import TextClassifier
from lexloom.models.protocols import Labeller, Regressor, WordPredictor

AWKWARD = [
    *("", " ", "?!", "123", "3.14 😀", "😀", "zzqx 123", "<UNK> UNK </s> the", "a\0b", "the\n"),
    *("Don’t kick", "don'\ud800t", "\udfff", "cafe\u0301 STRASSE ﬃ ΟΔΌΣ", "下雨了", "1️⃣🇫🇷👩‍💻"),
    *("city of\r\nnew", "warm cheese " * 300),
]
_CALLER = """
import { readFileSync } from "node:fs";
const model = await import(process.argv[1]);
const attempt = ([name, ...given]) => {
  try { return model[name].call ? model[name](...given) : model[name]; }
  catch (error) { return String(error); }
};
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(attempt)));
"""


def mixed_texts(words, count, seed=0):
    """Known words and pieces of them, among characters of every script."""
    chance = random.Random(seed)

    def piece():
        word, code = chance.choice(words), chance.randrange(chance.choice([128, 0x3000, 0x20000]))
        # A host's NFC may know characters that Python's does not.
        other = " " if unicodedata.category(chr(code)) in ("Cn", "Cs") else chr(code)
        return chance.choice([f" {word} ", f" {word} ", word.upper(), word[1:], other, other])

    return AWKWARD + ["".join(piece() for _ in range(chance.randrange(9))) for _ in range(count)]


def example(language, folder):
    """The manual's block in that language, and its output. Its model.mjs is put in the folder."""
    texts, names = topics(40, labels=2)
    labels = ["positive" if name == "food" else "negative" for name in names]
    TextClassifier().fit(texts, labels).export(folder / "model.mjs")
    page = (Path(__file__).parents[1] / "docs/deployment.md").read_text("utf-8")
    return re.search(f"```{language}\n(.*?)```\n(?:\n```text\n(.*?)```)?", page, re.DOTALL).groups()


def run_node(*arguments, **options):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    done = subprocess.run(["node", *arguments], capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def in_node(path, calls):
    """The result of each call, (name, *arguments), or else its error as text."""
    script = "--input-type=module", "--eval", _CALLER, path.as_uri()
    return json.loads(run_node(*script, input=json.dumps(calls)))


class Wasmtime:
    def __init__(self, path):
        wasmtime = pytest.importorskip("wasmtime")
        self.store = wasmtime.Store()
        module = wasmtime.Module.from_file(self.store.engine, path)
        self.exports = wasmtime.Instance(self.store, module, []).exports(self.store)
        self.info = json.loads(self.read("info", self.constant("info_size")))

    def constant(self, name):
        return self.exports[name].value(self.store)

    def read(self, name, size):
        start = self.constant(name)
        return self.exports["memory"].read(self.store, start, start + size)

    def call(self, name, data, *arguments):
        """The ids and values, or an error's code."""
        if data:
            self.exports["memory"].write(self.store, data, self.constant("input"))
        if (count := self.exports[name](self.store, *arguments)) < 0:
            return count
        ids, values = (self.read(part, 4 * count) for part in ("ids", "values"))
        return np.frombuffer(ids, np.int32), np.frombuffer(values, np.float32)


def questions(model, texts):
    """Calls of the ES module, and Python's answer to each."""
    if isinstance(model, Labeller):
        yield ("labels",), model.classes_.tolist()
        for text, row in zip(texts, model.predict_proba(texts).tolist(), strict=True):
            yield ("probabilities", text), row
            yield ("classify", text), model.classify(text)
            yield ("classify", text, 3), model.classify(text, 3)
        for threshold in None, 0, 0.3, 0.9:
            for text, labels in zip(texts, model.predict(texts, threshold), strict=True):
                yield ("predict", text, threshold), labels
    elif isinstance(model, Regressor):
        for text, score in zip(texts, model.predict(texts).tolist(), strict=True):
            yield ("predict", text), score
    elif isinstance(model, WordPredictor):
        for at, text in enumerate(texts):
            yield ("suggest", text), model.suggest(text)
            for k, prefix in (2, texts[at - 1][:2]), (3, " "):
                yield ("suggest", text, k, prefix), model.suggest(text, k, prefix)
    else:
        for text, row in zip(texts, model.embed(texts).tolist(), strict=True):
            yield ("embed", text), row


def agrees(found, wanted):
    if isinstance(wanted, list | tuple):
        return len(found) == len(wanted) and all(map(agrees, found, wanted))
    return abs(found - wanted) < 1e-5 if isinstance(wanted, float) else found == wanted


def assert_agrees(model, answer, count=100):
    """`answer` makes a list of calls."""
    words = model.vocabulary_ if isinstance(model, WordPredictor) else model.vectors.words
    calls, expected = zip(*questions(model, mixed_texts(words[:200], count)), strict=True)
    for call, found, wanted in zip(calls, answer(calls), expected, strict=True):
        assert agrees(found, wanted), (call, found, wanted)
