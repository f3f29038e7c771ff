import gzip
import json
from pathlib import Path

import pytest
from fasttext_files import WORDS, labelled, trained


@pytest.fixture(autouse=True)
def files(folder):
    Path("labels.ftz").write_bytes(trained("pruned")[1])
    Path("words.bin").write_bytes(trained("skip-gram")[1])
    rows = ({"text": text, "label": label} for text, label in zip(*labelled(50), strict=True))
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))


def records(path):
    return list(map(json.loads, Path(path).read_text("utf-8").splitlines()))


def test_every_command_gives_fasttexts_labels(run):
    texts, labels = labelled(50)
    theirs = [trained("pruned")[0].predict(text)[0][0].removeprefix("__label__") for text in texts]
    lines = run("predict labels.ftz data.jsonl").stdout.splitlines()
    assert [line.split()[0] for line in lines] == theirs
    run("score labels.ftz data.jsonl -o scored.jsonl")
    assert [row["predicted_label"] for row in records("scored.jsonl")] == theirs
    run("filter labels.ftz data.jsonl -o kept.jsonl --label 0 --min-probability 0.5")
    assert 0 < len(records("kept.jsonl")) <= theirs.count("0")
    scores = json.loads(run("eval labels.ftz data.jsonl --json").stdout)
    assert scores["accuracy"] == sum(map(str.__eq__, labels, theirs)) / 50


@pytest.mark.parametrize("prefix", ["__label__", "__lab__-", "#topic_", "__"])
def test_eval_gives_fasttexts_precision_on_lines_with_several_labels(run, prefix):
    peer, content = trained("softmax", prefix)
    Path("m.bin").write_bytes(content)
    rows = zip(*labelled(60, seed=3), strict=True)
    lines = [f"{prefix}{label} {text} {prefix}{(int(label) + 3) % 7}\n" for text, label in rows]
    Path("test.txt").write_text("".join([*lines, "no label\n"]), "utf-8")
    count, precision, _ = peer.test("test.txt")
    scores = json.loads(run("eval m.bin test.txt --json").stdout)
    assert (scores["examples"], scores["skipped"]) == (count, {"rows without a label": 1})
    shown = " ".join(run("eval m.bin -", input="".join(lines)).stdout.split())
    assert f"precision at 1 {precision:.1%}" in shown
    assert "accuracy" not in shown
    run("report m.bin test.txt -o report.html")
    assert f"{precision:.1%}" in (page := Path("report.html").read_text("utf-8"))
    assert "Skipped 1 row without a label" in page


def test_eval_says_how_the_model_spells_the_labels_that_it_missed(run, refused):
    Path("m.bin").write_bytes(trained("softmax", "#topic_")[1])
    assert "such as '#topic_0'" in refused("eval m.bin lines.txt")
    assert "'#topic_0'" in refused("eval m.bin data.jsonl")
    Path("table.csv").write_text(f"text,label\n{WORDS[0]},#topic_0\n", "utf-8")
    assert json.loads(run("eval m.bin table.csv --json").stdout)["accuracy"] == 1


def test_info_gives_the_labels_and_fasttexts_settings(run):
    shown = run("info labels.ftz").stdout
    assert "a fastText model with 7 labels" in shown
    assert "Labels: 0, 1, 2" in shown
    options = json.loads(run("info words.bin --json").stdout)["options"]
    assert (options["model"], options["dim"], options["quantize"]) == ("skipgram", 8, False)


def test_a_file_has_no_curves_and_must_be_unpacked(refused):
    assert "no training history" in refused("curves words.bin -o curves.png")
    Path("words.bin.gz").write_bytes(gzip.compress(trained("skip-gram")[1]))
    assert "Unpack it" in refused("similar words.bin.gz a")


def test_a_file_is_a_source_of_vectors(run):
    assert len(run("similar words.bin abcabc -k 3").stdout.splitlines()) == 3
    run("export words.bin -o words.txt --limit 20")
    assert Path("words.txt").read_text("utf-8").startswith("20 8\n")
    Path("pairs.txt").write_text("".join(f"a {w} {n}\n" for n, w in enumerate(WORDS[:9])), "utf-8")
    assert "Spearman" in run("eval words.bin pairs.txt").stdout


@pytest.mark.parametrize(
    "line",
    [
        "predict words.bin --text a",
        "score words.bin data.jsonl -o out.jsonl",
        "filter words.bin data.jsonl -o out.jsonl --label 0",
        "explain labels.ftz",
        "generate labels.ftz",
    ],
)
def test_what_a_model_cannot_do_is_refused(refused, line):
    assert "is a fastText model" in refused(line)


def test_a_report_has_the_parts_that_the_model_can_fill(run):
    run("report labels.ftz data.jsonl -o labels.html")
    run("report words.bin -o words.html")
    labels, words = (Path(name).read_text("utf-8") for name in ("labels.html", "words.html"))
    assert 'id="confusion"' in labels and 'id="neighbours"' in words
    assert "Strongest features" not in labels and 'id="training"' not in labels + words
