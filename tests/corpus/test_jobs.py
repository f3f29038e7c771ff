import gzip
import json
import socket
import subprocess
import sys
import unicodedata

import numpy as np
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from corpora import sentences, tagged, topics
from corpus_files import contents, records
from dataset_files import TABLES, write, write_table
from xopen import xopen

from lexloom import LexloomError, TextClassifier, filter_corpus, read_dataset, score_corpus

pytestmark = pytest.mark.usefixtures("small_blocks")
TEXTS = topics(200, seed=5)[0]


def corpus(tmp_path, texts, suffix="jsonl"):
    path = tmp_path / f"in.{suffix}"
    if suffix == "txt":
        return write(path, "".join(text + "\n" for text in texts))
    return write_table(path, ["id", "text"], list(enumerate(texts)))


def kept(model, tmp_path, texts, suffix="jsonl", **options):
    out = tmp_path / f"out.{suffix}"
    counts = filter_corpus(model, corpus(tmp_path, texts, suffix), out, **options)
    found = read_dataset(out, purpose="predict").texts
    assert (counts.read, counts.kept) == (len(texts), len(found))
    return found


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("suffix", [*TABLES, "txt"])
def test_scores_are_the_models_own_and_in_order(topic_model, tmp_path, suffix, threads):
    out = tmp_path / "out.jsonl"
    score_corpus(topic_model, corpus(tmp_path, TEXTS, suffix), out, threads=threads)
    table = pandas.DataFrame(records(out))
    assert list(table.text) == TEXTS
    assert list(table.predicted_label) == list(topic_model.predict(TEXTS))
    assert list(table.probability) == topic_model.predict_proba(TEXTS).max(axis=1).tolist()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("suffix", [*TABLES, "txt"])
def test_a_filter_keeps_what_is_given_the_label(topic_model, tmp_path, suffix, threads):
    wanted = np.array(TEXTS)[topic_model.predict(TEXTS) == "food"].tolist()
    assert kept(topic_model, tmp_path, TEXTS, suffix, label="food", threads=threads) == wanted


@pytest.mark.parametrize("threshold", [None, 0.9])
def test_multi_label_scores_are_those_of_predict(tag_model, tmp_path, threshold):
    texts, out = [*tagged(50, seed=3)[0], "zzz"], tmp_path / "out.jsonl"
    score_corpus(tag_model, corpus(tmp_path, texts), out, threshold=threshold)
    assert [row["predicted_label"] for row in records(out)] == tag_model.predict(texts, threshold)
    assert all(len(row["probability"]) == len(row["predicted_label"]) for row in records(out))
    wanted = [text for text in texts[:-1] if "food" in tag_model.predict([text])[0]]
    assert kept(tag_model, tmp_path, texts, label="food") == wanted


@pytest.mark.parametrize("labels", [[3, 7], [False, True]])
def test_labels_keep_their_type_and_are_chosen_by_their_text(tmp_path, labels):
    model = TextClassifier().fit(["red apple", "blue sky"] * 20, labels * 20)
    out = tmp_path / "out.parquet"
    score_corpus(model, corpus(tmp_path, ["sky", "zzz"]), out, threshold=0.6)
    found = pyarrow.parquet.read_table(out)["predicted_label"].to_pylist()
    assert (found, type(found[0])) == ([labels[1], None], type(labels[1]))
    for label in (labels[1], str(labels[1]), f"__label__{labels[1]}"):
        assert kept(model, tmp_path, ["red", "sky"], label=label) == ["sky"]


def test_a_least_probability_replaces_being_the_likeliest(topic_model, tmp_path):
    chances = topic_model.predict_proba(TEXTS)[:, 0].astype(float)
    least = float(np.sort(chances)[100])
    wanted = np.array(TEXTS)[chances >= least].tolist()
    assert kept(topic_model, tmp_path, TEXTS, label="food", min_probability=least) == wanted


@pytest.mark.parametrize(("model", "combine"), [("topic_model", np.sum), ("tag_model", np.max)])
def test_only_exclusive_labels_add_up(request, tmp_path, model, combine):
    model, texts, labels = request.getfixturevalue(model), tagged(99)[0], ["food", "sport"]
    both = model.predict_proba(texts)[:, :2].astype(float)
    expected = combine(both, axis=1).clip(max=1)
    wanted = np.array(texts)[expected >= 0.9].tolist()
    assert 0 < len(wanted) < len(texts)
    assert kept(model, tmp_path, texts, label=labels, min_probability=0.9) == wanted
    score_corpus(model, corpus(tmp_path, texts), out := tmp_path / "scored.jsonl", label=labels)
    assert [row["label_probability"] for row in records(out)] == expected.tolist()


@pytest.mark.parametrize("least", [None, 0])
def test_a_text_with_no_known_word_never_passes(topic_model, tmp_path, least):
    texts, every = ["", "  ", "zzz", "?", "bread"] * 30, topic_model.classes_
    assert kept(topic_model, tmp_path, texts, label=every, min_probability=least) == ["bread"] * 30


@pytest.mark.parametrize("suffix", ["jsonl", "txt"])
def test_decomposed_accents_are_the_same_word_in_a_large_file(tmp_path, suffix):
    model = TextClassifier().fit(["café", "tea"] * 20, ["a", "b"] * 20)
    texts = ["café"] * 500 + [unicodedata.normalize("NFD", "café")] * 3
    assert kept(model, tmp_path, texts, suffix, label="a") == texts


@pytest.mark.parametrize("suffix", TABLES)
def test_a_regressor_adds_its_score(rating_model, tmp_path, suffix):
    texts, out = [*TEXTS, "猫"], tmp_path / f"out.{suffix}"
    assert score_corpus(rating_model, corpus(tmp_path, texts, suffix), out).unknown == 1
    found = read_dataset(out, purpose="scored", label_column="predicted_score").labels
    assert found == pytest.approx(rating_model.predict(texts), rel=1e-14)
    with pytest.raises(LexloomError, match="threshold needs a classifier"):
        score_corpus(rating_model, corpus(tmp_path, texts), out, threshold=0.5)


def test_a_regressor_keeps_the_scores_within_limits_and_nothing_unknown(rating_model, tmp_path):
    texts, scores = [*TEXTS, "", "猫", "..."], rating_model.predict(TEXTS)
    low, high = np.sort(scores)[[50, 150]]
    within = np.array(TEXTS)[(low <= scores) & (scores <= high)].tolist()
    assert kept(rating_model, tmp_path, texts, min_score=low, max_score=high) == within
    for options in {"min_score": 0}, {"max_score": 9}, {"keep_top": "100%"}:
        assert kept(rating_model, tmp_path, texts, **options) == TEXTS
    assert kept(rating_model, tmp_path, texts, max_score=0) == []


def test_a_language_model_scores_and_filters_by_perplexity(grammar_model, tmp_path):
    fluent = sentences(40, seed=9)
    texts = [*fluent, "york york the the may", "", " ", "\u200b"]
    score_corpus(grammar_model, corpus(tmp_path, texts), tmp_path / "scored.jsonl")
    scores = [row["perplexity"] for row in records(tmp_path / "scored.jsonl")]
    assert scores == pytest.approx(grammar_model.perplexity(texts), rel=1e-4)
    assert kept(grammar_model, tmp_path, texts, max_perplexity=max(scores[:40])) == fluent
    assert kept(grammar_model, tmp_path, texts, max_perplexity=1e300) == texts[:41]


@pytest.mark.parametrize(
    ("name", "header", "good", "bad"),
    [
        ("a.jsonl", "", ' {"n":1.50 ,"text":"\\u0062read"} \r\n', '{"n": 1, "text": "rain"}\n'),
        ("a.csv", '\ufeff"n";text\r\n', '"007";"bread\nsoup"\r\n', "1;rain\r\n"),
        ("a.tsv", "n\ttext\n", '1\t"bread" soup\n', "1\train\n"),
        ("a.txt", "", "  __label__x bread \r\n", "rain\n"),
        ("a.txt", "", "  bread \r\n", "rain\n"),
    ],
)
def test_kept_lines_are_copied_as_they_are(topic_model, tmp_path, name, header, good, bad):
    path = write(tmp_path / "in" / name, header + (bad + good) * 100 + good.rstrip())
    filter_corpus(topic_model, path, tmp_path / name, label="food")
    assert (tmp_path / name).read_bytes().decode() == header + good * 100 + good.rstrip()


@pytest.mark.parametrize("suffix", TABLES)
def test_a_table_with_nothing_kept_still_has_its_columns(topic_model, tmp_path, suffix):
    assert kept(topic_model, tmp_path, ["rain"] * 40, suffix, label="food") == []


def test_a_filter_keeps_parquet_types(topic_model, tmp_path):
    table = pyarrow.table({"n": pyarrow.array([1, 2], "int8"), "text": ["rain", "bread"]})
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    filter_corpus(topic_model, tmp_path / "in.parquet", tmp_path / "out.parquet", label="food")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet") == table.slice(1)


@pytest.mark.parametrize("name", ["out.avro", "out.safetensors", "out.html", "out.xml.gz"])
def test_a_name_that_promises_another_format_is_refused(topic_model, tmp_path, name):
    with pytest.raises(LexloomError, match="as that kind of file"):
        score_corpus(topic_model, corpus(tmp_path, ["rain"]), tmp_path / name)


def test_lines_of_markup_are_filtered_into_a_file_of_their_own_kind(topic_model, tmp_path):
    (tmp_path / "in.xml").write_text("<p>rain</p>\n<p>bread</p>\n")
    filter_corpus(topic_model, tmp_path / "in.xml", tmp_path / "out.xml", label="food")
    assert (tmp_path / "out.xml").read_text() == "<p>bread</p>\n"


def test_files_joined_into_one_do_not_run_together(topic_model, tmp_path):
    contents = ["id,text\n1,bread", "id,text\n2,soup", "text;id\nbutter;3\n"]
    paths = [write(tmp_path / f"{at}.csv", content) for at, content in enumerate(contents)]
    filter_corpus(topic_model, paths, tmp_path / "all.csv", label="food")
    assert (tmp_path / "all.csv").read_text() == "id,text\n1,bread\n2,soup\n3,butter\n"


def test_a_large_json_file_can_be_filtered_into_a_table(topic_model, tmp_path):
    path = corpus(tmp_path, ["rain", "bread"] * 100)
    filter_corpus(topic_model, path, tmp_path / "out.csv", label="food")
    assert list(pandas.read_csv(tmp_path / "out.csv").id) == list(range(1, 200, 2))


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz", "zst"])
def test_compressed_shards_give_the_same_bytes_each_time(topic_model, tmp_path, compression):
    name = f"a.txt.{compression}"
    (tmp_path / "in").mkdir()
    with xopen(tmp_path / "in" / name, "wb", threads=0) as file:
        file.write(b"rain\nbread\n" * 100)
    for out in ("one", "two"):
        filter_corpus(topic_model, tmp_path / "in", tmp_path / out, label="food")
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert read_dataset(tmp_path / "one" / name).texts == ["bread"] * 100


def test_a_folder_keeps_its_names_whatever_the_threads(topic_model, shards, tmp_path):
    for threads in (1, 3):
        counts = score_corpus(topic_model, shards, tmp_path / str(threads), threads=threads)
    assert (counts.read, counts.shards) == (240, 4)
    assert contents(tmp_path / "1") == contents(tmp_path / "3")
    assert contents(tmp_path / "1").keys() == contents(shards).keys()


def test_text_in_subfolders_is_read_a_line_at_a_time(topic_model, tmp_path):
    write(tmp_path / "in/2024/a.txt", "rain\nbread\n")
    filter_corpus(topic_model, tmp_path / "in", tmp_path / "out", label="food")
    assert contents(tmp_path / "out") == {"2024/a.txt": b"bread\n"}


def test_a_folder_for_each_label_holds_documents_as_in_training(topic_model, tmp_path):
    write(tmp_path / "in/food/a.txt", "bread\nsoup\n")
    score_corpus(topic_model, tmp_path / "in", tmp_path / "out.jsonl")
    assert [row["text"].split() for row in records(tmp_path / "out.jsonl")] == [["bread", "soup"]]


def test_a_field_that_first_appears_late_is_still_not_overwritten(topic_model, tmp_path):
    lines = '{"text": "rain"}\n' * 200 + '{"text": "rain", "probability": 1}\n'
    path, out = write(tmp_path / "in.jsonl", lines), tmp_path / "out.jsonl"
    with pytest.raises(LexloomError, match="--field-prefix"):
        score_corpus(topic_model, path, out)
    score_corpus(topic_model, path, out, field_prefix="new_")
    assert list(records(out)[-1])[1:] == ["probability", "new_predicted_label", "new_probability"]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("topic_model", {}, "by label"),
        ("topic_model", {"label": "fod"}, "no label 'fod'.*food"),
        ("topic_model", {"label": "food", "max_perplexity": 9}, "needs a language model"),
        ("topic_model", {"label": "food", "min_probability": 90}, "from 0 to 1"),
        ("topic_model", {"label": "food", "threads": 0}, "threads"),
        ("topic_model", {"label": "food", "workers": 2}, "no option workers"),
        ("topic_model", {"label": "food", "min_perplexity": 9}, "needs a language model"),
        ("topic_model", {"keep_top": 0.1}, "by label"),
        ("topic_model", {"label": "food", "keep_top": 10}, "such as 10% or 0.1"),
        ("topic_model", {"label": "food", "keep_top": "0%"}, "above 0"),
        ("topic_model", {"label": "food", "min_score": 0}, "min_score needs a regressor"),
        ("grammar_model", {"max_score": 0}, "max_score needs a regressor"),
        ("rating_model", {}, "max_score, min_score or keep_top"),
        ("rating_model", {"min_score": 0, "max_score": -1}, "max_score must be a number from 0"),
        ("rating_model", {"min_score": float("nan")}, "min_score must"),
        ("rating_model", {"label": "food"}, "label needs a classifier"),
        ("rating_model", {"min_probability": 0.5}, "needs a classifier"),
        ("rating_model", {"max_perplexity": 9}, "needs a language model"),
        ("grammar_model", {}, "max_perplexity, min_perplexity or keep_top"),
        ("grammar_model", {"min_perplexity": 9, "max_perplexity": 8}, "at least 9"),
        ("grammar_model", {"label": "food"}, "needs a classifier"),
        ("grammar_model", {"max_perplexity": float("nan")}, "max_perplexity"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_made(
    request, shards, tmp_path, model, options, message
):
    with pytest.raises(LexloomError, match=message):
        filter_corpus(request.getfixturevalue(model), shards, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_neither_the_input_nor_the_model_is_overwritten(topic_model, shards, tmp_path):
    topic_model.save(model := tmp_path / "model.bin")
    before, out = contents(tmp_path), tmp_path / "out"
    for inputs, target, bad in [
        (shards, shards, None),
        (shards / "a.jsonl", model, None),
        (shards, out, model),
        (shards, out, shards / "bad.jsonl"),
        (shards, out, out / "a.jsonl"),
    ]:
        with pytest.raises(LexloomError, match="Choose another"):
            score_corpus(model, inputs, target, bad_records=bad)
    assert contents(tmp_path) == before


def test_a_local_run_opens_no_socket(topic_model, shards, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "__init__", lambda *_, **__: pytest.fail("a socket"))
    score_corpus(topic_model, shards, tmp_path / "out", threads=2)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_bad_record_stops_the_job_and_leaves_no_part_of_its_shard(
    topic_model, shards, tmp_path, threads
):
    write(shards / "b.jsonl", (shards / "b.jsonl").read_text() + "oops\n")
    with pytest.raises(LexloomError, match=r"b\.jsonl, line 61: not valid JSON"):
        score_corpus(topic_model, shards, tmp_path / "out", threads=threads)
    written = contents(tmp_path / "out")
    assert written.keys() <= {"a.jsonl", "deep/c.jsonl", "deep/d.jsonl"}
    assert all(content.count(b"\n") == 60 for content in written.values())


@pytest.mark.parametrize(
    ("name", "header", "good", "bad"),
    [
        ("a.jsonl", b"", b'{"text": "bread"}\n', b'{"text": "bre\n'),
        ("a.jsonl", b"", b'{"text": "bread"}\n', b"17\n"),
        ("a.jsonl", b"", b'{"text": "bread"}\n', b'{"text": ["bread"]}\n'),
        ("a.jsonl", b"", b'{"text": "bread"}\n', b'{"text": "bread \xff"}\n'),
        ("a.csv", b"id,text\n", b"1,bread\n", b"1,bread,soup\n"),
        ("a.csv", b"id,text\n", b"1,bread\n", b'1,"bread" soup\n'),
        ("a.csv", b"id,text\n", b"1,bread\n", b'1,"never closed\n'),
        ("a.csv", b"id,text\n", b'1,"bread\nsoup"\n', b'1,"a 5" loaf"\n'),
        ("a.csv", b"id,text\n", b'1,"bread"\n', b'1,"never closed\n'),
        ("a.csv", b"id,text\n", b"1,bread\n", b'1,"bread\n2,soup\n3,a "fine" loaf\n4,butter"\n'),
        ("a.csv", b"id,text\n", b"1,bread\n", b'1,"a "fine" loaf\r\n2,soup\r\n"\r\n'),
        ("a.csv", b"id,text\n", b"1,bread\n", b'1,"a 5" loaf\n' + b"2,soup\n" * 99 + b'3,jam"\n'),
        ("a.csv", b"id,text\n", b"1,bread\n", b'1,"bread\n2,soup\n3,butter" too\n'),
        ("a.csv", b"id,text\n", b"1,bread\n", b'1,"bread\n2,soup\n3,a 5" loaf"\n'),
        ("a.csv", b"text;id\n", b"bread;1\n", b'"a "fine" loaf\nsoup;2\nbutter";3\n'),
        ("a.csv", b"id,text\n", b"1,bread\n", b'1,"bread\n\xff soup"\n'),
        ("a.txt", b"", b"bread\n", b"bread \xff\n"),
    ],
)
def test_bad_records_can_be_set_aside(topic_model, tmp_path, name, header, good, bad):
    path = write(tmp_path / "in" / name, header + (good * 300 + bad) * 2 + good)
    out, aside = tmp_path / name, tmp_path / "bad.jsonl"
    counts = filter_corpus(topic_model, path, out, label="food", bad_records=aside)
    assert (counts.read, counts.kept, counts.dropped, counts.set_aside) == (603, 601, 0, 2)
    assert out.read_bytes() == header + good * 601
    first, second = records(aside)
    assert (first["file"], first["line"]) == (str(path), (header + good * 300).count(b"\n") + 1)
    assert second["line"] == first["line"] + (bad + good * 300).count(b"\n")
    assert first["record"].encode(errors="surrogateescape") == bad


def test_bytes_that_are_not_text_are_set_aside_in_a_table_without_a_header(topic_model, tmp_path):
    good = b"food,bread and soup\n" * 3
    path, out = write(tmp_path / "a.csv", good + b"food,caf\xe9 au lait\n"), tmp_path / "out.csv"
    counts = filter_corpus(topic_model, path, out, label="food", bad_records=tmp_path / "bad")
    assert (counts.set_aside, out.read_bytes()) == (1, good)


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", b"text,caf\xe9\nbread,1\n"), ("a.json", b'[{"text": "\xe9"}]')]
)
def test_a_header_or_array_that_is_not_text_is_an_error_even_when_setting_aside(
    topic_model, tmp_path, name, content
):
    path = write(tmp_path / name, content)
    with pytest.raises(LexloomError, match="--encoding"):
        score_corpus(topic_model, path, tmp_path / "out.csv", bad_records=tmp_path / "bad.jsonl")


def test_a_file_cut_short_is_an_error_even_when_setting_aside(topic_model, tmp_path):
    content = gzip.compress(json.dumps({"text": "bread"}).encode())
    path = write(tmp_path / "a.jsonl.gz", content[:-9])
    with pytest.raises(LexloomError, match="cut short"):
        score_corpus(topic_model, path, tmp_path / "out.jsonl", bad_records=tmp_path / "bad.jsonl")
    assert contents(tmp_path).keys() == {"a.jsonl.gz"}


def test_no_input_is_overwritten_and_no_output_is_written_twice(topic_model, tmp_path):
    a, b, twin = (write(tmp_path / name, "x") for name in ("in/a.txt", "in/b.txt", "other/a.txt"))
    for paths, output, cause in [
        (a, a, "overwrite"),
        ([a, b], a.parent, "overwrite"),
        (a.parent, a.parent / "out", "inside the input"),
        ([a, twin], tmp_path / "out", "both be written"),
    ]:
        with pytest.raises(LexloomError, match=cause):
            score_corpus(topic_model, paths, output)
    assert a.read_text() == "x"


def test_each_drop_is_counted_under_one_reason(topic_model, grammar_model, tmp_path):
    out, texts = tmp_path / "out.jsonl", ["bread", "rain", "goal", "?", "Привет, мир"]
    counts = filter_corpus(topic_model, corpus(tmp_path, texts), out, label="food")
    assert counts.dropped_by_reason == {"another label": 2, "nothing known": 2}

    fluent = sorted(set(sentences(60, seed=9)), key=lambda text: grammar_model.perplexity([text]))
    scores = grammar_model.perplexity(fluent)
    limits = {"min_perplexity": scores[2:4].mean(), "max_perplexity": scores[-2:].mean()}
    path = corpus(tmp_path, [*fluent, "!" * 80, "", "york " * 30])
    counts = filter_corpus(grammar_model, path, out, **limits)
    assert [row["text"] for row in records(out)] == fluent[3:-1]
    assert counts.dropped_by_reason == {
        "no letters": 2,
        "repetition": 1,
        "perplexity too low": 3,
        "perplexity too high": 1,
    }
    assert "3 perplexity too low, 2 no letters" in counts.summary()


def test_a_text_that_cannot_be_judged_passes_no_threshold(topic_model, tmp_path):
    out = tmp_path / "out.jsonl"
    counts = score_corpus(
        topic_model, corpus(tmp_path, ["", "?", "世界", "rain"]), out, threshold=0
    )
    assert [row["predicted_label"] for row in records(out)] == [None, None, None, "weather"]
    assert counts.unknown == 3


@pytest.mark.parametrize("model", ["topic_model", "tag_model"])
def test_one_labels_probability_can_be_added_inside_an_object(request, tmp_path, model):
    model, out = request.getfixturevalue(model), tmp_path / "out.jsonl"
    lines = [json.dumps({"text": text, "meta": {"id": 1}}) + "\n" for text in TEXTS]
    score_corpus(
        model, write(tmp_path / "in.jsonl", "".join(lines)), out, label="sport", into="meta"
    )
    found = [row["meta"] for row in records(out)]
    assert list(found[0]) == ["id", "predicted_label", "probability", "label_probability"]
    expected = model.predict_proba(TEXTS)[:, model.label_index("sport")]
    assert [meta["label_probability"] for meta in found] == expected.tolist()


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("odd", ["web", {"scores": [1]}], ids=str)
def test_a_record_that_into_cannot_add_to_is_set_aside(topic_model, tmp_path, suffix, odd):
    lines = [json.dumps({"text": "rain", "meta": meta}) + "\n" for meta in (None, odd, {"id": 1})]
    path, out = write(tmp_path / "in.jsonl", "".join(lines)), tmp_path / f"out.{suffix}"
    with pytest.raises(LexloomError, match="is not an object"):
        score_corpus(topic_model, path, tmp_path / "out.jsonl", into="meta.scores")
    bad = tmp_path / "bad.jsonl"
    counts = score_corpus(topic_model, path, out, into="meta.scores", bad_records=bad)
    assert (counts.kept, counts.set_aside, [row["line"] for row in records(bad)]) == (2, 1, [2])
    assert len(read_dataset(out, text_column="meta.scores.predicted_label")) == 2


@pytest.mark.parametrize(("verbatim", "cell"), [(False, "'=1+1"), (True, "=1+1")])
def test_a_formula_is_written_as_text_and_counted(topic_model, tmp_path, verbatim, cell):
    out = tmp_path / "out.csv"
    counts = score_corpus(topic_model, corpus(tmp_path, ["=1+1", "rain"]), out, verbatim=verbatim)
    assert pandas.read_csv(out).text[0] == cell
    assert counts.escaped_cells == ("1 cell" in counts.summary()) == (not verbatim)


@pytest.mark.parametrize("folder", ["in", "in/2024", "in/food"])
def test_scored_plain_text_reads_back(topic_model, tmp_path, folder):
    write(tmp_path / folder / "a.txt", "bread")
    score_corpus(topic_model, tmp_path / "in", tmp_path / "scored")
    score_corpus(topic_model, tmp_path / "scored", tmp_path / "again.jsonl", field_prefix="new_")
    [row] = records(tmp_path / "again.jsonl")
    assert (row["text"], row["new_probability"]) == ("bread", row["probability"])


def test_a_job_in_a_thread_outlives_the_main_thread(topic_model, shards, tmp_path):
    topic_model.save(model := tmp_path / "model")
    script = (
        "import sys, threading, lexloom\n"
        "def job():\n"
        "    threading.main_thread().join()\n"
        "    print(lexloom.score_corpus(*sys.argv[1:], threads=2).kept)\n"
        "threading.Thread(target=job).start()"
    )
    command = [sys.executable, "-c", script, model, shards, tmp_path / "out"]
    assert subprocess.check_output(command, text=True) == "240\n"
