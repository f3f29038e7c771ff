import csv
import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("models")


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def pairs(record):
    return [tuple(prediction.values()) for prediction in record["predictions"]]


@pytest.mark.parametrize("k", [1, 2, 9])
def test_each_record_gets_what_python_gives(run, topic_model, k):
    texts = ["rain today", "", "qqq", "bread and soup"]
    found = records(run(f"predict topics --json -k {k}", input="\n".join(texts)))
    assert list(map(pairs, found)) == [topic_model.classify(text, k) for text in texts]
    assert [record["known_words"] for record in found] == [2, 0, 0, 3]


def test_line_ends_make_no_difference(run):
    expected = run("predict topics", input="rain today\n").stdout
    assert run("predict topics -", input="rain today").stdout == expected
    assert run("predict topics --text", "rain\ntoday").stdout == expected
    assert run("predict topics", input="__label__food rain today\r\n").stdout == expected
    assert run("predict topics", input="").stdout == ""


def test_a_text_with_no_known_word_is_flagged_and_never_confident(run):
    known, *unknown = run("predict topics --text rain --text qqq --text", "").stdout.splitlines()
    assert known.startswith("weather\t") and "known" not in known
    for _, probability, flag in (line.split("\t") for line in unknown):
        assert float(probability) < 0.5 and flag == "(no known word)"


@pytest.mark.parametrize("k", ["", "-k 3"])
def test_below_the_threshold_it_abstains(run, k):
    line, texts = f"predict topics --threshold 0.6 {k}", "rain frost\nqqq\n"
    assert [len(pairs(record)) for record in records(run(f"{line} --json", input=texts))] == [1, 0]
    assert run(line, input=texts).stdout.splitlines()[1].startswith("(no label)")


def test_a_multi_label_model_gives_its_predicted_set(run, tag_model):
    texts = ["rain cloud bread soup", "goal match"]
    found = records(run("predict tags --json", input="\n".join(texts)))
    labels = [[label for label, _ in pairs(record)] for record in found]
    assert labels == tag_model.predict(texts) and len(labels[0]) == 2
    assert len(pairs(records(run("predict tags --json -k 1 --text", texts[0]))[0])) == 1


def test_a_language_model_suggests_and_completes_words(run, grammar_model):
    (record,) = records(run("predict lm --json --text", "city of new"))
    assert pairs(record) == grammar_model.suggest("city of new")
    assert record["predictions"][0]["word"] == "york"
    words = run("predict lm --prefix ho --text", "he may see two").stdout.split("\t")[::2]
    assert sorted(words) == ["horses", "houses"]


def test_order_holds_across_batches(run):
    Path("many.txt").write_text("rain frost\nbread soup\ngoal match\n" * 20_000)
    lines = run("predict topics many.txt --threads 1").stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["weather", "food", "sport"] * 20_000


def test_each_line_of_a_slow_pipe_is_answered_at_once(start):
    process = start("predict topics")
    for text, label in [("rain", "weather"), ("soup", "food")]:
        print(text, file=process.stdin, flush=True)
        assert process.stdout.readline().startswith(label)


def test_output_keeps_the_columns_and_adds_fields(run, refused):
    assert run("predict topics topics.csv -o out.csv").stdout == ""
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert list(rows[0]) == ["text", "label", "predicted_label", "probability"]
    assert len(rows) == 60 and all(row["label"] == row["predicted_label"] for row in rows)
    assert "--field-prefix" in refused("predict topics out.csv -o again.csv")
    run("predict topics out.csv -o again.csv --field-prefix new_")
    assert "new_predicted_label" in Path("again.csv").read_text()


def test_output_from_a_language_model_adds_perplexity(run):
    run("predict lm -o out.jsonl", input="he may see two boats .\n")
    assert json.loads(Path("out.jsonl").read_text()).keys() == {"text", "perplexity"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("topics topics.csv -o topics.csv", "would overwrite"),
        ("topics topics.csv -o topics", "would overwrite"),
        ("topics topics.csv --text a", "not both"),
        ("topics topics.csv -o out.csv -k 2", "-k"),
        ("topics topics.csv -o out.csv --json", "--json"),
        ("topics topics.csv --field-prefix new_", "needs -o"),
        ("topics --text a --prefix a", "--prefix needs a language model"),
        ("lm --text a --threshold 0.5", "--threshold needs a classifier"),
        ("topics --text a --threshold 50", "--threshold must be a number from 0 to 1"),
        ("topics --text a -k 0", "-k must be"),
    ],
)
def test_mistakes_are_refused(refused, line, message):
    assert message in refused(f"predict {line}")


def test_a_text_in_place_of_a_file_points_to_the_option(refused, models):
    assert "--text" in refused("predict topics", "my card is lost")


def test_written_records_without_a_known_word_are_counted(run, models):
    Path("odd.txt").write_text("cheese\n\nqqq\n")
    assert "nothing that it knows in 2 of them" in run("predict topics odd.txt -o out.jsonl").stderr


@pytest.mark.parametrize(("subfolder", "count"), [("food", 1), ("2024", 2)])
def test_predict_and_score_read_a_nested_folder_alike(run, subfolder, count):
    Path("in", subfolder).mkdir(parents=True)
    Path("in", subfolder, "a.txt").write_text("bread\nsoup\n")
    run("predict topics in -o predicted.jsonl")
    run("score topics in -o scored.jsonl")
    assert Path("predicted.jsonl").read_text() == Path("scored.jsonl").read_text()
    assert Path("scored.jsonl").read_text().count("\n") == count
    assert run("predict topics in").stdout.count("\n") == count


@pytest.mark.parametrize("k", ["", "-k 2"])
def test_no_threshold_lets_punctuation_through(run, k):
    Path("marks.txt").write_text("__label__a red , !\n__label__b blue\n" * 20)
    run("train classifier marks.txt -o marks")
    texts = "Привет, мир!\n!\n"
    lines = run(f"predict marks --threshold 0 {k}", input=texts).stdout.splitlines()
    assert lines == ["(no label)\t(no known word)"] * 2
    assert "2 nothing known" in run("filter marks -o kept.txt --label a", input=texts).stderr


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_an_answer_that_rests_on_subwords_alone_is_flagged(run, command):
    Path("marks.txt").write_text("__label__a thunderstorm !\n__label__b blue\n" * 20)
    run("train classifier marks.txt -o marks")
    first_line = run(f"{command} marks --text thunderstorms").stdout.splitlines()[0]
    assert first_line.startswith("a")
    assert first_line.endswith("(no known word)")
