import json
import random

import numpy as np
import pandas
import pytest
from corpora import topics
from dataset_files import write

from lexloom import embed_corpus, read_dataset

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.mark.parametrize("threads", [1, 3])
def test_an_array_has_a_row_for_each_record_of_each_file(topic_model, shards, tmp_path, threads):
    write(shards / "empty.csv", "id,text\n")
    write(shards / "lines.txt", "\nrain\n")
    counts = embed_corpus(topic_model, shards, tmp_path / "out.npy", threads=threads)
    found = np.load(tmp_path / "out.npy")
    expected = topic_model.embed(read_dataset(shards, purpose="predict").texts)
    assert (found.dtype, counts.kept, counts.unknown) == (np.float32, 242, 1)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("share", [0.1, 0.9, 1])
def test_a_bad_record_keeps_its_row_in_an_array(topic_model, tmp_path, share, threads):
    chance, paths, texts = random.Random(0), [], []
    for name, header, good, faults in [
        ("a.jsonl", b"", b'{"text": "%b"}\n', [b'{"te\n', b'{"text": [1]}\n', b'"\xff"\n']),
        ("b.csv", b"id,text\n", b'1,"%b"\n', [b"1,2,3\n", b'1,"\xff\n"\n', b'1,"a" b\n']),
        ("c.txt", b"", b"%b\n", [b"\xff\n"]),
    ]:
        some = ["" if chance.random() < share else text for text in topics(80)[0]]
        lines = [good % text.encode() if text else chance.choice(faults) for text in some]
        paths.append(write(tmp_path / name, header + b"".join(lines)))
        texts += some
    options = {"bad_records": tmp_path / "bad.jsonl", "threads": threads}
    counts = embed_corpus(topic_model, [*paths, *paths], tmp_path / "out.npy", **options)
    assert (counts.read, counts.set_aside) == (480, 2 * texts.count(""))
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), topic_model.embed(texts * 2))


def test_an_empty_input_gives_an_array_of_the_right_width(topic_model, tmp_path):
    embed_corpus(topic_model, write(tmp_path / "in.txt", ""), tmp_path / "out.npy")
    assert np.load(tmp_path / "out.npy").shape == (0, topic_model.vectors.dim)


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("jsonl", lambda path: pandas.read_json(path, lines=True, precise_float=True)),
        ("parquet", pandas.read_parquet),
        ("csv", lambda path: pandas.read_csv(path, converters={"vector": json.loads})),
    ],
)
def test_a_table_gets_the_vector_as_a_field(topic_model, shards, tmp_path, suffix, read):
    write(shards / "0.csv", "id,text\n")
    embed_corpus(topic_model, shards, out := tmp_path / f"out.{suffix}")
    table = read(out)
    assert list(table) == ["id", "text", "vector"]
    found = np.array(list(table.vector), np.float32)
    np.testing.assert_array_equal(found, topic_model.embed(list(table.text)))
