"""Whatever a job cut into ranges writes, counts or refuses, an uncut one does too."""

import codecs
import csv
import gzip
import io
import json
import random
from functools import partial

import pytest
from corpora import topics
from corpus_files import contents
from dataset_files import write

from lexloom import LexloomError, embed_corpus, filter_corpus, score_corpus
from lexloom.corpus import parts, workers
from lexloom.datasets.ranges import cut
from lexloom.datasets.records import ReadOptions, Source

pytestmark = pytest.mark.usefixtures("small_blocks", "small_ranges")
TEXTS = topics(500)[0]
keep_food = partial(filter_corpus, label="food")
keep_top = partial(keep_food, keep_top=0.3)


@pytest.fixture(autouse=True)
def ranges_run(monkeypatch):
    """The ranges that were begun. All run in this process, which has the small blocks."""
    begun, run_shard = [], workers.run_shard

    def recorded(step, shard, *others):
        begun.append(shard.sources[0].range)
        return run_shard(step, shard, *others)

    monkeypatch.setattr(workers, "_started_pool", lambda *_: None)
    monkeypatch.setattr(workers, "run_shard", recorded)
    return begun


def table(texts, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows([("id", "text"), *enumerate(texts)])
    return file.getvalue().encode()


def json_lines(texts):
    return "".join(json.dumps({"id": at, "text": t}) + "\n" for at, t in enumerate(texts)).encode()


def same_when_cut(job, model, inputs, name, folder, lenient=False, **options):
    outcomes = []
    for threads in (1, 3):
        (out := folder / f"threads-{threads}").mkdir()
        aside = out / "bad.jsonl" if lenient else None
        try:
            result = job(model, inputs, out / name, threads=threads, bad_records=aside, **options)
        except LexloomError as error:
            result = str(error)
        outcomes.append((result, contents(out)))
    assert outcomes[1] == outcomes[0]
    return outcomes[0][0]


PARAGRAPHS = [text.replace(" ", '\n"a",\n', 1) for text in TEXTS]
FILES = {
    "a.jsonl": json_lines(TEXTS),
    "marked.jsonl": codecs.BOM_UTF8 + json_lines(TEXTS).rstrip(),
    "a.csv": codecs.BOM_UTF8 + b"sep=;\r\nMy export\r\n" + table(TEXTS, delimiter=";") * 2,
    "commas.csv": table(TEXTS, delimiter=";").replace(b"\n1;", b"\n1,5;"),
    "paragraphs.csv": table(PARAGRAPHS),
    "a.tsv": table(TEXTS, delimiter="\t", lineterminator="\n"),
    "a.txt": "\n".join(TEXTS).encode(),
    "labelled.txt": "".join(f"__label__a {text}\r\n" for text in TEXTS).encode(),
    "table.txt": table(TEXTS),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("job", "suffix"),
    [(keep_food, "txt"), (keep_top, "jsonl"), (score_corpus, "csv"), (embed_corpus, "npy")],
)
def test_a_sound_file_is_cut_and_no_range_is_run_again(
    topic_model, tmp_path, ranges_run, name, job, suffix
):
    path = write(tmp_path / name, FILES[name])
    assert same_when_cut(job, topic_model, path, f"out.{suffix}", tmp_path).read >= 500
    assert len({span.start for span in ranges_run}) == len(ranges_run) > 5


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "paragraphs.csv", "a.tsv", "a.txt"])
def test_faults_are_found_on_their_true_lines(topic_model, tmp_path, name, seed):
    chance, lines = random.Random(seed), FILES[name].splitlines(True)
    faults = [b"\xff\n", b"\n", b"\r", b'1,"open\n', b'1\t"a" b\n', b'1\t"a\nb"\n', b'5" disk\n']
    faults += [b",\n" * 200, b";\n" * 200, b"\t\n" * 200, b"x" * 700, b'{"text": [1]}\n']
    faults += [b'1,"a "b" c\n' + b"2,d\n" * 99 + b'3,e"\n']
    for _ in range(chance.choice([1, 3, 20])):
        lines.insert(chance.randrange(len(lines) // 2, len(lines)), chance.choice(faults))
    path = write(tmp_path / name, b"".join(lines))
    job, out = chance.choice([(keep_food, name), (score_corpus, name), (embed_corpus, "a.npy")])
    same_when_cut(job, topic_model, path, out, tmp_path, lenient=seed % 3 > 0)


def test_an_error_in_a_late_range_names_its_line(topic_model, tmp_path):
    path = write(tmp_path / "a.csv", table(PARAGRAPHS) + b"1,2,3\r\n" + table(TEXTS))
    assert "line 1502:" in same_when_cut(score_corpus, topic_model, path, "out.csv", tmp_path)


def test_a_cut_inside_a_cell_that_looks_like_rows_changes_nothing(topic_model, tmp_path):
    cell = "\n".join(f"{at},{text}" for at, text in enumerate(TEXTS * 4))
    path = write(tmp_path / "a.csv", table([*TEXTS, cell + "\n", *TEXTS]))
    counts = same_when_cut(score_corpus, topic_model, path, "out.csv", tmp_path, lenient=True)
    assert (counts.kept, counts.set_aside) == (1001, 0)


def test_bad_records_in_the_head_are_set_aside_once(topic_model, tmp_path):
    path = write(tmp_path / "a.jsonl", FILES["a.jsonl"].replace(b'"id": 1,', b","))
    assert same_when_cut(keep_food, topic_model, path, "out.jsonl", tmp_path, True).set_aside == 1


@pytest.mark.parametrize(
    ("job", "name"), [(keep_top, "out"), (score_corpus, "out.jsonl"), (embed_corpus, "out.npy")]
)
def test_many_files_of_any_kind_go_to_a_folder_or_one_file(topic_model, tmp_path, job, name):
    files = FILES | {"b.csv.gz": gzip.compress(table(TEXTS)), "c.jsonl": json_lines(TEXTS) + b"{"}
    for file, content in files.items():
        write(tmp_path / "corpus" / file, content)
    assert same_when_cut(job, topic_model, tmp_path / "corpus", name, tmp_path, True).set_aside == 1


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_a_compressed_output_is_the_same_bytes(topic_model, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("lexloom.datasets.streams.CHUNK_BYTES", 30_000)
    monkeypatch.setattr(parts, "_RANGE_BYTES", (1, 100_000))
    path = write(tmp_path / "a.jsonl", json_lines(topics(8000)[0]))
    assert same_when_cut(score_corpus, topic_model, path, f"a.jsonl.{suffix}", tmp_path).kept


def test_a_language_models_scores_are_the_same_bytes(grammar_model, tmp_path):
    path = write(tmp_path / "a.jsonl", FILES["a.jsonl"])
    assert same_when_cut(score_corpus, grammar_model, path, "out.jsonl", tmp_path).kept == 500


@pytest.mark.parametrize(
    ("format", "content", "encoding"),
    [
        ("jsonl", gzip.compress(FILES["a.jsonl"]), None),
        ("jsonl", json.dumps([{"text": text} for text in TEXTS], indent=0).encode(), None),
        ("csv", table(TEXTS).decode().encode("utf-16"), "utf-16"),
        ("text", "\r".join(TEXTS).encode(), None),
    ],
    ids=["compressed", "an array", "UTF-16", "no line feeds"],
)
def test_what_cannot_be_cut_stays_whole(tmp_path, format, content, encoding):
    source = Source(write(tmp_path / "a", content), format)
    assert cut(source, ReadOptions("predict", encoding=encoding), lambda at: 1) == [source]
