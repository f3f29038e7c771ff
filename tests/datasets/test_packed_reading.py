"""The kernels that read large files must agree with the plain readers, or give way to them."""

import json
import random
from unittest.mock import patch

import numpy as np
import pytest
from corpora import SCALE
from dataset_files import write
from hypothesis import given, settings
from hypothesis import strategies as st

from lexloom import LexloomError
from lexloom.datasets import streams
from lexloom.datasets.dataset import stream_dataset
from lexloom.datasets.formats.json_scan import scan_objects
from lexloom.datasets.formats.packed import Packed, beyond_ascii, pack_lines

KEYS = ["text", "id", "métà", ""]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*KEYS, "other"]), inner),
    max_leaves=8,
)
RECORDS = st.fixed_dictionaries(
    {}, optional={"id": VALUES, "text": st.none() | st.text(), "métà": VALUES, "": VALUES}
)
seeded = settings(max_examples=150 * SCALE, derandomize=True, deadline=None, database=None)


@seeded
@given(st.lists(RECORDS, min_size=1, max_size=4), st.booleans(), st.sampled_from(["", " ", "\t"]))
def test_the_scan_finds_the_texts_that_the_json_module_finds(records, escaped, gap):
    style = {"ensure_ascii": escaped, "separators": (f"{gap},{gap}", f"{gap}:{gap}")}
    end = "\r\n" if escaped else "\n"
    lines = [gap + json.dumps(record, **style) + gap + end for record in records]
    texts, found = scan_objects("".join(lines).encode(), KEYS)
    assert list(texts) == [record.get("text") or "" for record in records]
    assert list(found) == lines


def test_the_scan_accepts_no_damaged_line_that_the_json_module_reads_differently():
    whole = (
        r'{"id": [-0.5e+3, 10, true, false, null, {"text": "no"}, [], {}], '
        r'"text": "a \"b\" \\ \/ \u00e9 \ud83d\ude00 猫 long enough for a word"}'
    ).encode()
    chance, accepted = random.Random(0), 0
    for _ in range(20_000 * SCALE):
        line = bytearray(whole)
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(line) + 1)
            new = chance.choices(
                b'"\\{}[],:.-+0189eEudD \t\r\0\x1f\x80\xff', k=chance.randint(0, 1)
            )
            line[at : at + chance.choice([0, 1, 1, 5, 200])] = new
        if found := scan_objects(bytes(line) + b"\n", KEYS):
            accepted += 1
            assert list(found[0]) == [json.loads(line.decode()).get("text") or ""]
    assert accepted > 500


@pytest.mark.parametrize(
    "line",
    [
        *('{"text": 5}', '{"text": ["a"]}', '{"text": "a", "text": "b"}', '{"text": "\\ud83d"}'),
        *('{"new": 1}', '{"id": NaN}', "", "[]", '{"id": 1}{"id": 2}', '{"id": 1}\r{"id": 2}'),
        '{"id": ' + "[" * 70 + "]" * 70 + "}",
        '{"id": ' + "9" * 5000 + "}",
    ],
    ids=lambda line: line[:20],
)
def test_the_scan_leaves_unusual_lines_to_the_json_module(line):
    assert scan_objects(f'{{"text": "a"}}\n{line}\n'.encode(), KEYS) is None


@seeded
@given(
    st.lists(st.sampled_from([b"a" * 127, b"a", b"\xc3", b"\xa9", "猫".encode(), b"\xed\xa0\x80"]))
)
def test_checking_only_the_bytes_beyond_ascii_finds_all_invalid_utf8(pieces):
    data = b"".join(pieces)
    is_valid = data.decode(errors="ignore").encode() == data
    assert (beyond_ascii(np.frombuffer(data, np.uint8)) is not None) == is_valid


def test_packed_strings_can_be_picked_and_joined():
    texts, lines = pack_lines("é\r\n\nsecond\n".encode())
    assert (list(texts), texts[0], list(texts[1:])) == (["é", "", "second"], "é", ["", "second"])
    assert lines[np.array([True, False, True])].joined()[0].tobytes() == "é\r\nsecond\n".encode()
    assert lines[np.zeros(3, bool)].joined()[0].tobytes() == b""


def read(path, pack_after):
    with patch.multiple(streams, CHUNK_BYTES=32, PACK_AFTER_BYTES=pack_after):
        batches = list(stream_dataset(path, purpose="predict").batches())
    rows = [row for b in batches for row in zip(b.texts, b.lines, b.numbers, strict=True)]
    return rows, {isinstance(batch.texts, Packed) for batch in batches}


@pytest.mark.parametrize(
    ("name", "usual", "odd"),
    [
        ("a.jsonl", '{"text": "caf\\u00e9"}\n', ["\n", '{"text": 7, "new": 1}\r', '{"new": 2}']),
        ("a.txt", "café au lait\r\n", ["\n", "__label__a b\n", "old mac\r", "no end"]),
    ],
)
def test_a_file_reads_the_same_whichever_blocks_are_packed(tmp_path, name, usual, odd):
    path = write(tmp_path / name, "".join(usual * 30 + line for line in odd))
    rows, kinds = read(path, 0)
    assert kinds == {True, False}
    assert read(path, 2**30) == (rows, {False})


@pytest.mark.parametrize("bad", [b'{"text": "a"\n', b'{"text": "\xe9"}\n'])
def test_a_bad_line_after_packed_ones_is_named_by_its_number(tmp_path, bad):
    path = write(tmp_path / "a.jsonl", b'{"text": "a"}\n' * 99 + bad + b'{"text": "a"}\n')
    with pytest.raises(LexloomError, match="line 100:"):
        read(path, 0)
