"""The script that `lexloom filter` is compared with: orjson around fasttext-new's predict_batch.

    python benchmarks/corpus_peer.py MODEL INPUT OUTPUT LABEL (split|overlap)

Both plans keep two cores busy while Python parses. `split` gives each of two threads whole
batches. `overlap` has a third batch in flight, and lets fasttext-new share out each one.
"""

import gc
import string
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import fasttext_new
import orjson

PLANS = {"split": (2, 1), "overlap": (3, None)}
BATCH_BYTES = 2**20
# One table look-up a byte lower-cases, and blanks punctuation and the line breaks that it refuses.
_BLANKED = string.punctuation.replace("'", "") + "\r\n"
_TABLE = bytes.maketrans(
    (string.ascii_uppercase + _BLANKED).encode(),
    (string.ascii_lowercase + " " * len(_BLANKED)).encode(),
)


def normalise(text: str) -> str:
    return text.encode().translate(_TABLE).decode()


def main(model_path: str, source: str, target: str, label: str, plan: str) -> None:
    gc.disable()  # Nothing here makes cycles, and the lists of labels would set it off.
    model, wanted = fasttext_new.load_model(model_path), [f"__label__{label}"]
    workers, threads = PLANS[plan]

    def kept(lines: list[bytes]) -> bytes:
        texts = [normalise(record["text"]) for record in map(orjson.loads, lines)]
        labels, _ = model.predict_batch(texts, threads=threads)
        return b"".join([line for line, best in zip(lines, labels, strict=True) if best == wanted])

    with (
        Path(source).open("rb", BATCH_BYTES) as file,
        Path(target).open("wb") as out,
        ThreadPoolExecutor(workers) as pool,
    ):
        window = deque()
        for lines in iter(partial(file.readlines, BATCH_BYTES), []):
            window.append(pool.submit(kept, lines))
            if len(window) > 2 * workers:
                out.write(window.popleft().result())
        out.writelines(future.result() for future in window)


if __name__ == "__main__":
    main(*sys.argv[1:])
