import json

import pytest
from corpora import topics
from dataset_files import write

from lexloom.corpus import execution, parts
from lexloom.datasets import streams


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file take the course of a large one: many batches."""
    monkeypatch.setattr(streams, "CHUNK_BYTES", 256)


@pytest.fixture
def shards(tmp_path):
    """A folder of four JSON Lines files, with 60 records each."""
    for shard, name in enumerate(["a", "b", "deep/c", "deep/d"]):
        texts = topics(60, seed=shard)[0]
        lines = (json.dumps({"id": at, "text": text}) + "\n" for at, text in enumerate(texts))
        write(tmp_path / "corpus" / f"{name}.jsonl", "".join(lines))
    return tmp_path / "corpus"


@pytest.fixture
def small_ranges(monkeypatch):
    """Makes any job a large one, in which a range is a block or two."""
    monkeypatch.setattr(execution, "_PROCESS_BYTES", 1)
    monkeypatch.setattr(parts, "_RANGE_BYTES", (1, 300))
