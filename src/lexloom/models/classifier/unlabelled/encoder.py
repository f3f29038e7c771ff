"""A sentence encoder in ONNX form, from a folder or the Hugging Face hub.

Only its weights and JSON settings are read, so no code of its own ever runs.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_SETTINGS = ("*config.json", "modules.json", "tokenizer.json", "config_sentence_transformers.json")
_USUAL_LENGTH = 512
_BATCH_TOKENS = 2**11
# More than any encoder's tokens average, so that cutting a text to its length loses none of them.
_CHARACTERS_A_TOKEN = 32
# Each takes a text's states, a row for each token, under its name in sentence-transformers.
_POOLINGS = {
    "cls_token": lambda states: states[0],
    "max_tokens": lambda states: states.max(axis=0),
    "mean_tokens": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean_tokens": lambda states: np.average(states, 0, np.arange(len(states)) + 1),
    "lasttoken": lambda states: states[-1],
}
_POOLING_NAMES = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "weightedmean": "weightedmean_tokens",
}


class SentenceEncoder:
    """A function from texts to their vectors."""

    def __init__(self, name: str, threads: int) -> None:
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
        self._folder = Path(name) if Path(name).is_dir() else _download(name)
        graphs = [self._folder / graph for graph in _GRAPHS if (self._folder / graph).is_file()]
        if not graphs or not (self._folder / "tokenizer.json").is_file():
            raise LexloomError(
                f"The teacher {name} is not a sentence encoder in ONNX form: it needs "
                f"tokenizer.json, and {' or '.join(_GRAPHS)}. One is Xenova/all-MiniLM-L6-v2."
            )
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = threads, 4
        try:
            self._session = onnxruntime.InferenceSession(
                graphs[0], settings, providers=["CPUExecutionProvider"]
            )
            tokenizer = tokenizers.Tokenizer.from_file(self._folder / "tokenizer.json")
            self._read_settings(tokenizer.truncation and tokenizer.truncation.max_length)
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(max_length=self.max_length)
            self._tokenizer = tokenizer.compile()
            self(["A first text shows whether it runs."])
        except Exception as error:  # onnxruntime's errors have no other base in common.
            reason = str(error).partition("\n")[0].rstrip(".")
            raise LexloomError(f"Cannot use the teacher {name}: {reason}.") from None

    def _json(self, name: str) -> Any:
        path = self._folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def _read_settings(self, truncation: int | None) -> None:
        own = self._json("sentence_bert_config.json")
        longest = min(
            self._json("tokenizer_config.json").get("model_max_length", _USUAL_LENGTH),
            self._json("config.json").get("max_position_embeddings", _USUAL_LENGTH),
        )
        self.max_length = int(own.get("max_seq_length") or truncation or longest)
        self._lowercase = own.get("do_lower_case", False)
        prompts = self._json("config_sentence_transformers.json")
        self._prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), "")
        modules = {m["type"].rpartition(".")[2]: m["path"] for m in self._json("modules.json")}
        pooling = self._json(f"{modules.get('Pooling', '1_Pooling')}/config.json")
        modes = [mode for mode in _POOLINGS if pooling.get(f"pooling_mode_{mode}")]
        modes = modes or np.atleast_1d(pooling.get("pooling_mode", "mean")).tolist()
        self._poolings = [_POOLINGS[_POOLING_NAMES.get(mode, mode)] for mode in modes]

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
            vectors |= zip(
                batch, self._pooled([encodings[text].ids for text in batch]), strict=True
            )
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
        names = [output.name for output in self._session.get_outputs()]
        name = "sentence_embedding" if "sentence_embedding" in names else names[0]
        (outputs,) = self._session.run([name], inputs)
        if outputs.ndim == 2:  # The graph does its own pooling.
            return list(outputs)
        return [
            np.concatenate([pool(states[: max(length, 1)]) for pool in self._poolings])
            for states, length in zip(outputs, lengths, strict=True)
        ]


def _download(name: str) -> Path:
    import huggingface_hub

    files = [*_SETTINGS, *_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS)]
    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=files))
    except Exception as error:  # The hub's errors, and those of its HTTP client.
        reason = str(error).partition("\n")[0].rstrip(".")
        raise LexloomError(
            f"The teacher {name} is not a folder, and the Hugging Face hub did not give it. "
            f"Check the name and the network. ({reason}.)"
        ) from None
