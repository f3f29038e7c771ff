"""A sentence encoder in ONNX form, from a folder or the Hugging Face hub.

Only its weights and JSON settings are read, so no code of its own ever runs.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_PROMPTS = "config_sentence_transformers.json"
_SETTINGS = ("*config.json", "modules.json", "tokenizer.json", _PROMPTS)
_USUAL_LENGTH = 512
_BATCH_TOKENS = 2**11
# More than any encoder's tokens average, so that cutting a text to its length loses none of them.
_CHARACTERS_A_TOKEN = 32
# Each takes a text's states, a row for each token, under its name in sentence-transformers.
_POOLINGS = {
    "mean": lambda states: states.mean(axis=0),
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}


class SentenceEncoder:
    """A function from texts to their vectors."""

    def __init__(self, name: str, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when onnxruntime starts.
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            import tokenizers
        except ImportError as error:
            raise LexloomError(
                Option("teacher"),
                f" needs lexloom's teacher extra, as {error.name} is missing. "
                'Install it from the checkout: pip install ".[teacher]"',
            ) from None
        onnxruntime.disable_telemetry_events()  # For one that had started already.
        self._name = name
        self._folder = Path(name) if Path(name).is_dir() else _download(name)
        graphs = [self._folder / graph for graph in _GRAPHS if (self._folder / graph).is_file()]
        if not graphs or not (self._folder / "tokenizer.json").is_file():
            raise LexloomError(
                f"The teacher {name} is not a sentence encoder in ONNX form: it needs "
                f"tokenizer.json, and {' or '.join(_GRAPHS)}. One is Xenova/all-MiniLM-L6-v2."
            )
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = threads, 4
        with self._refusing():
            providers = ["CPUExecutionProvider"]
            self._session = onnxruntime.InferenceSession(graphs[0], settings, providers=providers)
            self._read_settings()
            tokenizer = tokenizers.Tokenizer.from_file(self._folder / "tokenizer.json")
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(max_length=self.max_length)
            self._tokenizer = tokenizer.compile()
        self(["A first text shows whether it runs."])

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # onnxruntime's errors have no other base in common.
            raise LexloomError(f"Cannot use the teacher {self._name}: {_reason(error)}.") from None

    def _json(self, name: str) -> Any:
        path = self._folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def _read_settings(self) -> None:
        own, prompts = map(self._json, ("sentence_bert_config.json", _PROMPTS))
        declared = self._json("tokenizer_config.json").get("model_max_length", _USUAL_LENGTH)
        # RoBERTa and its kin count two positions that no token can take, as in 514.
        positions = self._json("config.json").get("max_position_embeddings", _USUAL_LENGTH) // 4 * 4
        self.max_length = int(min(own.get("max_seq_length") or declared, positions))
        self._lowercase = own.get("do_lower_case", False)
        self._prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), "")
        outputs = self._session.get_outputs()
        self._output = next(
            (one for one in outputs if one.name == "sentence_embedding"), outputs[0]
        )
        if len(self._output.shape) == 2:  # The graph does its own pooling.
            return
        modules = {m["type"].rpartition(".")[2]: m["path"] for m in self._json("modules.json")}
        pooling = self._json(f"{modules.get('Pooling', '1_Pooling')}/config.json")
        modes = [key for key in pooling if key.startswith("pooling_mode_") and pooling[key]]
        modes = [re.sub("^pooling_mode_|_tokens?$", "", mode) for mode in modes]
        mode = " and ".join(modes or np.atleast_1d(pooling.get("pooling_mode", "mean")))
        if self._prompt and not pooling.get("include_prompt", True):
            mode += " without the prompt"
        if mode not in _POOLINGS:
            raise ValueError(f"it pools by {mode}, and lexloom only by {', '.join(_POOLINGS)}")
        if later := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
            raise ValueError(f"its {min(later)} layer is not in the ONNX graph")
        self._pool = _POOLINGS[mode]

    def __call__(self, texts: list[str]) -> np.ndarray:
        texts = [self._prompt + text[: _CHARACTERS_A_TOKEN * self.max_length] for text in texts]
        texts = [text.encode(errors="ignore").decode() for text in texts]  # No lone surrogates.
        encodings = self._tokenizer.encode_batch(
            [text.lower() for text in texts] if self._lowercase else texts
        )
        # Texts of like length share a batch, so that little of it is padding.
        waiting = sorted(range(len(texts)), key=lambda text: -len(encodings[text]))
        vectors: dict[int, np.ndarray] = {}
        while waiting:
            size = max(_BATCH_TOKENS // max(len(encodings[waiting[0]]), 1), 1)
            batch, waiting = waiting[:size], waiting[size:]
            with self._refusing():
                pooled = self._pooled([encodings[text].ids for text in batch])
            vectors |= zip(batch, pooled, strict=True)
        return np.array([vectors[text] for text in range(len(texts))], np.float32)

    def _pooled(self, texts: list[list[int]]) -> list[np.ndarray]:
        lengths = np.array(list(map(len, texts)))
        mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(texts)
        known = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.maximum(mask.cumsum(axis=1) - 1, 0),
        }
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        (outputs,) = self._session.run([self._output.name], inputs)
        if outputs.ndim == 2:
            return list(outputs)
        return [self._pool(one[: max(size, 1)]) for one, size in zip(outputs, lengths, strict=True)]


def _download(name: str) -> Path:
    import huggingface_hub

    files = [*_SETTINGS, *_GRAPHS, *(f"{graph}?data*" for graph in _GRAPHS)]
    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=files))
    except Exception as error:  # The hub's errors, and those of its HTTP client.
        raise LexloomError(
            f"The teacher {name} is not a folder, and the Hugging Face hub did not give it. "
            f"Check the name and the network. ({_reason(error)}.)"
        ) from None


def _reason(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
