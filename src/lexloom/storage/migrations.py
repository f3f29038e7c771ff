"""Brings the header and arrays of an older model file to the present format, in memory.

An option that a file lacks needs nothing here: it takes the value that its declaration implies.
"""

from typing import Any

import numpy as np

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


def migrate(header: Header, arrays: Arrays) -> None:
    if header["format_version"] < 2:
        _from_format_1(header, arrays)
    if header["format_version"] < 3:
        _from_format_2(header)


def _from_format_2(header: Header) -> None:
    header["text_digest"] = header["info"]["stopped"] = None
    # Only models and runs that began in format 1 have its tokenizer.
    began_later = header["tokenizer_version"] > 1
    if header["info"]["kind"] == "classifier":
        header["model"] |= {"subwords_in_vectors": not began_later, "indicator": False}
    if header["info"]["kind"] == "embedder":
        header["info"]["phrases"] = 0
    if "resume" in header:
        header["resume"]["cursor"]["stopped"] = None
        if header["info"]["kind"] == "classifier":  # That digest was of rows in another order.
            del header["resume"]["data"]["validation data"]
        header["resume"]["switches"] = {"screened": began_later, "sparse": began_later}
        header["resume"]["switches"]["pruned"] = False


def _from_format_1(header: Header, arrays: Arrays) -> None:
    header["tokenizer_version"] = 1
    header["info"]["text_columns"] = []
    if header["info"]["kind"] == "classifier":
        model = header["model"]
        model |= {"missing_squared_weight": model["missing_mass"], "floor": 0.0}
        # An array that a model had no use for was stored with no rows.
        ranks = {"evidence": 2, "table": 2, "output": 2, "word_vectors": 2, "confidence": 1}
        found = {name: (len(a), a.ndim, a.dtype.kind) for name in ranks for a in [arrays[name]]}
        model["parts"] = [name for name in ranks if found[name] != (0, ranks[name], "f")]
    if "resume" in header:
        header["resume"]["zeros"] = []
        for number, name in enumerate(_numbered_in_format_1(header["info"])):
            arrays[f"resume/{name}"] = arrays.pop(f"resume/{number}")
        if header["info"]["kind"] == "language_model":
            _from_sampled_softmax(header, arrays)
        elif "evidence" in header["model"]["parts"]:
            # Steps trained an output layer for any pretrained vectors. It is fitted apart now.
            header["resume"]["zeros"].append("state/output/moments")


def _from_sampled_softmax(header: Header, arrays: Arrays) -> None:
    """A language model's run goes on with the full softmax that its sample stood in for."""
    if header["resume"]["options"]["activation"] == "relu":  # It was the default, and is open now.
        del header["resume"]["options"]["activation"]
    for name, values in arrays.items():
        if name.endswith("/moments"):
            arrays[name] = values[:2]  # The third row was zeros.
        elif name.endswith("/mean"):  # Only rows that were in every sample had momentum.
            steady = min(len(arrays["resume/weights/output_bias"]), 512)
            arrays[name] = np.pad(values, ((0, steady - len(values)), (0, 0)))


def _numbered_in_format_1(info: Header) -> list[str]:
    """The names of a checkpoint's arrays, in the order in which format 1 numbered them."""
    if info["kind"] == "classifier":
        weights, tables, dense = ["rows", "output", "bias"], ["rows"], ["output", "bias"]
    else:
        tied = info["options"]["tied"]
        last = "projection" if tied else "output"
        weights = ["table", "hidden_weights", "hidden_bias", last, "output_bias"]
        tables = ["table"] if tied else ["table", "output"]
        dense = ["hidden_weights", "hidden_bias", "projection", "output_bias"]
    return [
        *(f"weights/{name}" for name in weights),
        *(f"state/{name}/{part}" for name in tables for part in ("mean", "square", "last_step")),
        *(f"state/{name}/moments" for name in dense),
        "tally",
        *(f"best/{name}" for name in weights),
    ]
