import os
import subprocess
import sys

import pytest
from corpora import topics
from corpus_files import contents, records
from dataset_files import write

from lexloom import TextClassifier, filter_corpus, read_dataset, score_corpus


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(topic_model, shards, out):
    def run(model=topic_model, **options):
        return filter_corpus(model, shards, out, **{"label": "food"} | options)

    run()
    return run


def change_in_disguise(path):
    """Keeps the size and the date."""
    status, content = path.stat(), path.read_bytes().replace(b'"id": 3', b'"id": 4')
    while path.stat().st_ctime_ns == status.st_ctime_ns:  # The file system's clock may be coarse.
        path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_finished_shards_are_left_alone_and_still_counted(run, out):
    before = (out / "a.jsonl").stat()
    counts = run(threads=1)
    assert (counts.skipped_shards, counts.read, counts.kept) == (4, 240, 80)
    assert os.path.samestat(before, (out / "a.jsonl").stat())


def test_a_model_is_known_by_its_content_and_not_its_path(run, topic_model, tmp_path):
    topic_model.save(path := tmp_path / "model.lexloom")
    assert run(path).skipped_shards == 4
    TextClassifier().fit(*topics(90, seed=1)).save(path)
    assert run(path).skipped_shards == 0


@pytest.mark.parametrize(
    "options", [{"label": "sport"}, {"min_probability": 0}, {"encoding": "cp1252"}]
)
def test_other_options_redo_every_shard(run, options):
    assert [run(**options).skipped_shards, run().skipped_shards] == [0, 0]


def test_each_limit_on_a_score_is_part_of_the_job(run, rating_model):
    for limits in {"min_score": 0}, {"min_score": 3}, {"max_score": 3}, {"max_score": 4}:
        assert [run(rating_model, label=None, **limits).skipped_shards for _ in "ab"] == [0, 4]


def test_scoring_does_not_take_a_filters_output_for_its_own(run, topic_model, shards, out):
    for options in ({}, {"field_prefix": "a_"}, {"field_prefix": "a_", "threshold": 0.5}):
        assert score_corpus(topic_model, shards, out, **options).skipped_shards == 0


def test_a_changed_input_is_redone(run, shards, out):
    change_in_disguise(shards / "a.jsonl")
    assert run().skipped_shards == 3
    assert records(out / "a.jsonl")[1]["id"] == 4


@pytest.mark.parametrize("harm", [change_in_disguise, os.remove, lambda path: write(path, "")])
def test_a_changed_or_deleted_output_is_redone(run, out, harm):
    before = contents(out)
    harm(out / "deep/c.jsonl")
    assert run().skipped_shards == 3
    assert contents(out) == before


@pytest.mark.parametrize("content", ["", "[]", '{"counts": [1, 2, 3]}', b"\xff"])
def test_a_damaged_receipt_only_costs_its_shard(run, out, content):
    write(next(out.rglob("*.done")), content)
    assert run().skipped_shards == 3


def test_receipts_are_not_read_as_data(run, out, tmp_path):
    run(bad_records=tmp_path / "bad.jsonl")
    data = read_dataset(out)
    assert (len(data), data.skipped) == (80, {})


def test_a_skipped_shard_still_reports_its_bad_records(run, shards, tmp_path):
    aside = tmp_path / "bad.jsonl"
    write(shards / "b.jsonl", "first\n")
    run(bad_records=aside)
    write(shards / "deep/d.jsonl", "second\n")
    counts = run(bad_records=aside)
    assert (counts.skipped_shards, counts.set_aside) == (3, 2)
    assert [row["record"] for row in records(aside)] == ["first\n", "second\n"]
    with pytest.raises(ValueError, match="not valid JSON"):
        run()


def test_what_a_killed_run_was_writing_is_cleared_away(run, out):
    before = contents(out)
    script = "import os, sys; from lexloom.storage.atomic import atomic_write as w\n"
    script += "with w(sys.argv[1]): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, out / "a.jsonl"], check=True)
    assert len(contents(out)) == len(before) + 1
    run()
    assert contents(out) == before


def test_two_jobs_shards_are_never_mixed(run, shards, out):
    before = contents(out)
    (shards / "deep/c.jsonl").unlink()
    with pytest.raises(ValueError, match=r"c\.jsonl is from a job with another"):
        run(label="sport")
    assert contents(out) == before
    assert "also holds 1 shard of this job" in run().summary()
    (out / "deep/c.jsonl").unlink()
    assert run(label="sport").shards == 3


def test_a_skipped_shard_still_says_how_it_was_read(run, shards):
    write(shards / "e.csv", "Sales report\n\nid,text,place\n1,bread,x\n2,rain,y\n")
    write(shards / "photo.png", "")
    first, again = run(), run()
    assert (
        again.skipped == first.skipped == {"files of another kind": 1, "rows above the header": 1}
    )
    assert again.layouts == first.layouts and "text" in again.summary()
    assert again.dropped_by_reason == first.dropped_by_reason


def test_bad_records_of_an_earlier_run_do_not_stay_in_the_output(run, shards, out, tmp_path):
    write(shards / "b.jsonl", "secret\n")
    run(bad_records=tmp_path / "bad.jsonl")
    write(shards / "b.jsonl", "")
    run()
    assert b"secret" not in b"".join(contents(out).values())
