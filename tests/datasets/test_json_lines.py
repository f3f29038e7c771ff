import json
import random
from unittest.mock import patch

import pytest
from corpora import SCALE
from dataset_files import add_fields, batches, refusal, write
from hypothesis import given, settings
from hypothesis import strategies as st

from lexloom import LexloomError, read_dataset
from lexloom.datasets import streams

KEYS = ["text", "id", "métà", ""]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*KEYS, "other"]), inner),
    max_leaves=8,
)
RECORDS = st.fixed_dictionaries(
    {}, optional={"id": VALUES, "text": st.none() | st.text(), "métà": VALUES, "": VALUES}
)


def texts_of(path, **options):
    """In small batches, of which only the first is decoded whole."""
    with patch.object(streams, "CHUNK_BYTES", 16):
        return read_dataset(path, purpose="predict", **options).texts


@settings(max_examples=60 * SCALE, derandomize=True, deadline=None, database=None)
@given(st.lists(RECORDS, max_size=4), st.booleans(), st.sampled_from(["", " ", "\t"]))
def test_the_texts_are_those_that_the_json_module_wrote(tmp_path_factory, records, escaped, gap):
    records = [{"text": "first"}, *records]
    style = {"ensure_ascii": escaped, "separators": (f"{gap},{gap}", f"{gap}:{gap}")}
    end = "\r\n" if escaped else "\n"
    content = "".join(gap + json.dumps(record, **style) + gap + end for record in records)
    path = write(tmp_path_factory.getbasetemp() / "written.jsonl", content)
    assert texts_of(path) == [record.get("text") or "" for record in records]


def test_no_damaged_line_is_accepted_that_the_json_module_reads_differently(tmp_path):
    whole = (
        r'{"id": [-0.5e+3, 10, true, false, null, {"text": "no"}, [], {}], '
        r'"text": "a \"b\" \\ \/ \u00e9 \ud83d\ude00 猫 long enough for a word"}'
    ).encode()
    chance, accepted = random.Random(0), 0
    for _ in range(500 * SCALE):
        line = bytearray(whole)
        at = chance.randrange(1, len(line) + 1)
        new = chance.choices(b'"\\{}[],:.-+0189eEudD \t\0\x1f\x80\xff', k=chance.randint(0, 1))
        line[at : at + chance.choice([0, 1, 1, 5, 200])] = new
        try:
            texts = texts_of(write(tmp_path / "a.jsonl", b'{"text": "first"}\n' + line))
        except LexloomError as error:
            assert "line 2:" in str(error)
        else:
            accepted += 1
            text = json.loads(line.decode()).get("text") or ""
            assert texts[1] == "".join("\ufffd" if "\ud800" <= c < "\ue000" else c for c in text)
    assert accepted > 20


def test_records_keep_their_lines_and_numbers_among_odd_ones(tmp_path):
    lines = [b'{"text": "caf\\u00e9"}\n', b"\n", b'{"text": 7, "new": 1}\r', b'{"new": "\\ud83d"}']
    read = batches(write(tmp_path / "a.jsonl", b"".join(lines)))
    rows = [row for b in read for row in zip(b.texts, b.lines, b.numbers, strict=True)]
    assert rows == [("café", lines[0], 1), ("7", lines[2], 3), ("", lines[3], 4)]


@pytest.mark.parametrize(
    "bad", [b'{"text": "a"\n', b'{"text": "\xe9"}\n', b'{"id": "\xe9"}\n', b'{"text": ["a"]}\n']
)
def test_a_bad_line_in_a_later_batch_is_named_by_its_number(tmp_path, bad):
    path = write(tmp_path / "a.jsonl", b'{"text": "a"}\n' * 99 + bad + b'{"text": "a"}\n')
    with pytest.raises(LexloomError, match="line 100:"):
        texts_of(path)


@pytest.mark.parametrize("key", ['say "hi"', "métà", "a\\b"])
def test_any_key_can_hold_the_text(tmp_path, key):
    path = write(tmp_path / "a.jsonl", (json.dumps({"id": 1, key: "x"}) + "\n") * 3)
    assert texts_of(path, text_column=key) == ["x"] * 3


@pytest.mark.parametrize("chunk", [16, 2**20])
def test_a_dotted_name_is_looked_up_in_each_record_by_itself(tmp_path, chunk):
    records = [{"doc": {"text": "a"}}, {"doc": {"text": "b"}}, {"doc.text": "c"}, {"doc": "d"}]
    path = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records * 2)))
    with patch.object(streams, "CHUNK_BYTES", chunk):
        data = read_dataset(path, purpose="predict", text_column="doc.text")
    assert data.texts == ["a", "b", "c", ""] * 2


def test_a_fault_in_an_array_is_named_by_its_line(tmp_path):
    path = write(tmp_path / "a.json", '\n[\n {"text": "x"},\n {"text": y}\n]')
    assert "a.json, line 4: not valid JSON" in refusal(path)


def test_records_that_do_not_keep_to_their_lines_are_refused(tmp_path):
    content = '{"text": "a", "n": [{}\n{}]}\n{"text": "b"},{"text": "c"}\n'
    assert "line 1: not valid JSON" in refusal(write(tmp_path / "a.jsonl", content))


@pytest.mark.parametrize("template", ["%s\n", "[%s]"])
@pytest.mark.parametrize("fields", [{}, {"p": float}])
def test_output_is_valid_json_whatever_python_wrote(tmp_path, template, fields):
    record = r'{"text": "\"NaN\" Infinity", "a": [NaN, -Infinity], "b": 1e999}'
    path, output = write(tmp_path / "a.json", template % record), tmp_path / "out.jsonl"
    add_fields(path, output, fields, lambda texts: [[float("inf")]] * len(fields))
    start = r'{"text": "\"NaN\" Infinity", "a": [null, null], "b": 1e999'
    assert output.read_text() == start + ', "p": null' * len(fields) + "}\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "lines",
    [
        ["", '{"text": "a"}{"text": "b"}'],
        ['{"text": "a", "b": [{},', "{}]}", '{"text": "a"}{"text": "b"}'],
        ['{"text": "a", "b": "}', '{"}', '{"text": "a"}{"text": "b"}'],
    ],
)
def test_as_many_objects_as_lines_are_not_enough(tmp_path, lines, end):
    good = '{"text": "good"}'.ljust(63) + "\n"  # A batch of its own, which settles the columns.
    for start in ("", good):
        with patch.object(streams, "CHUNK_BYTES", len(good)):
            assert "not valid JSON" in refusal(write(tmp_path / "a.jsonl", start + end.join(lines)))


@pytest.mark.parametrize("indent", [None, 0, 2, "\t"])
def test_one_object_around_the_records_is_named_with_the_remedy(tmp_path, indent):
    export = {"name": "chat", "members": ["a"], "messages": [{"text": "x"}, {"text": "y"}]}
    message = refusal(write(tmp_path / "a.json", json.dumps(export, indent=indent)))
    assert "jq -c '.NAME[]'" in message
    assert "truncated" not in message


def test_indented_objects_are_named_with_the_remedy(tmp_path):
    content = json.dumps({"text": "x"}, indent=2) * 2
    assert "spans several lines" in refusal(write(tmp_path / "a.json", content))
    assert "`jq -c .`" in refusal(tmp_path / "a.json")
