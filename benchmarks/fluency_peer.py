"""The script that `lexloom filter` with a language model is compared with: orjson around KenLM.

    python benchmarks/fluency_peer.py MODEL INPUT OUTPUT MAX_PERPLEXITY

KenLM holds the interpreter's lock while it scores, so this uses one core.
"""

import string
import sys
from pathlib import Path

import kenlm
import orjson

UNKNOWN = "UNKNOWNWORD"
_MARKS = [(mark, f" {mark} ") for mark in string.punctuation.replace("'", "")]


def normalise(text: str) -> str:
    """Lower case, with punctuation apart, as lexloom reads it. This beats a regular expression."""
    text = text.lower()
    for mark, spaced in _MARKS:
        if mark in text:
            text = text.replace(mark, spaced)
    return text


def main(model_path: str, source: str, target: str, most: str) -> None:
    model = kenlm.Model(model_path)
    with Path(source).open("rb") as lines, Path(target).open("wb") as out:
        for line in lines:
            text = normalise(orjson.loads(line)["text"]).encode()
            if 10 ** (-model.score(text) / (len(text.split()) + 1)) <= float(most):
                out.write(line)


if __name__ == "__main__":
    main(*sys.argv[1:])
