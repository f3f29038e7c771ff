import json
import os

import numpy as np
import pytest
from corpora import sentences, topics
from corpus_files import contents, records
from dataset_files import write

from lexloom import LexloomError, filter_corpus, read_dataset
from lexloom.corpus import arrays, top_share

pytestmark = pytest.mark.usefixtures("small_blocks")


def write_shards(folder, texts, count):
    for shard, ids in enumerate(np.array_split(range(len(texts)), count)):
        lines = (json.dumps({"id": at, "text": texts[at]}) + "\n" for at in ids.tolist())
        write(folder / f"{shard}.jsonl", "".join(lines))
    return folder


def kept_ids(out):
    files = sorted(out.glob("*.jsonl")) if out.is_dir() else [out]
    return [row["id"] for file in files for row in records(file)]


@pytest.mark.parametrize("seed", range(8))
def test_it_keeps_what_a_stable_sort_would(topic_model, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(arrays, "_BLOCK_VALUES", 16)
    random = np.random.default_rng(seed)
    choices = topics([3, 200][seed % 2], seed=seed)[0]  # Three texts make many ties.
    texts = random.choice(choices, 200).tolist()
    folder = write_shards(tmp_path / "in", texts, random.integers(1, 6))
    out, places = tmp_path / ["out", "out.jsonl"][seed // 4], int(random.integers(1, 201))
    counts = filter_corpus(
        topic_model, folder, out, label="food", keep_top=places / 200, threads=seed % 3 + 1
    )
    scores = topic_model.predict_proba(texts)[:, topic_model.label_index("food")]
    best = np.argsort(-scores, kind="stable")[:places]
    assert kept_ids(out) == sorted(best)
    assert (counts.read, counts.kept, counts.cutoff) == (200, places, scores[best[-1]])
    assert not [*tmp_path.rglob("*.npy"), *tmp_path.rglob("*.tmp")]


def test_the_lowest_perplexities_are_kept_but_never_a_flawed_text(grammar_model, tmp_path):
    texts = [*sentences(38, seed=4), "", ". " * 80]
    folder, out = write_shards(tmp_path / "in", texts, 3), tmp_path / "out"
    counts = filter_corpus(grammar_model, folder, out, keep_top="25%")
    scores = grammar_model.perplexity(texts[:38])
    assert sorted(scores[kept_ids(out)]) == pytest.approx(sorted(scores)[:10], rel=1e-4)
    assert counts.cutoff == pytest.approx(sorted(scores)[9], rel=1e-4)
    assert counts.dropped_by_reason == {"no letters": 2, "outside the top share": 28}


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"keep_top": "100%"}, [0, 2]),
        ({"keep_top": "100%", "min_probability": 0.5}, [2]),
        ({"keep_top": "1%"}, []),
    ],
)
def test_a_share_is_not_filled_with_records_that_fail(topic_model, tmp_path, options, ids):
    folder, out = write_shards(tmp_path / "in", ["rain", "", "bread", "?"], 5), tmp_path / "out"
    counts = filter_corpus(topic_model, folder, out, label="food", **options)
    assert (kept_ids(out), counts.read, counts.cutoff is None) == (ids, 4, not ids)


def test_bad_records_do_not_shift_the_scores(topic_model, tmp_path):
    path = write(tmp_path / "in.csv", "id,text\n" + "1,rain\n1,2,3\n2,bread\n" * 50)
    out, aside = tmp_path / "out.csv", tmp_path / "bad.jsonl"
    counts = filter_corpus(topic_model, path, out, label="food", keep_top=0.5, bad_records=aside)
    assert read_dataset(out).texts == ["bread"] * 50
    assert counts.set_aside == len(records(aside)) == 50


def test_shards_are_skipped_only_while_every_input_is_unchanged(topic_model, shards, tmp_path):
    def run(out="out"):
        return filter_corpus(topic_model, shards, tmp_path / out, label="food", keep_top=0.1)

    first, again = run(), run()
    assert (again.skipped_shards, again.kept, again.cutoff) == (4, 24, first.cutoff)
    (tmp_path / "out/b.jsonl").unlink()
    assert (run().skipped_shards, run("same").kept) == (3, 24)
    assert contents(tmp_path / "out") == contents(tmp_path / "same")
    write(shards / "a.jsonl", '{"text": "rain"}\n' * 260)
    assert (run().skipped_shards, run().kept) == (0, 44)
    (shards / "a.jsonl").unlink()
    with pytest.raises(LexloomError, match="not to mix"):
        run()


@pytest.mark.parametrize("changed", ["rain\nbread\nsoup\n", "rain\n"])
def test_an_input_that_changes_between_the_passes_is_an_error(
    topic_model, tmp_path, monkeypatch, changed
):
    path = write(tmp_path / "in.txt", "bread\nrain\n")
    monkeypatch.setattr(top_share, "bisect_left", lambda *_, key: write(path, changed) and 0)
    with pytest.raises(LexloomError, match="changed after it was ranked"):
        filter_corpus(topic_model, path, tmp_path / "out.txt", label="food", keep_top=0.5)
    assert contents(tmp_path).keys() == {"in.txt"}


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_named_pipe_is_refused(topic_model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(LexloomError, match="pipe can be read only once"):
        filter_corpus(topic_model, pipe, tmp_path / "out.txt", label="food", keep_top=0.5)
