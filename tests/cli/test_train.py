import json
from pathlib import Path

import numpy as np
import pytest
from corpora import BASE

import lexloom
from lexloom.storage.loading import read_info

SMALL = "--dim 8 --hidden 16 --epochs 2 --threads 1"


def test_the_command_and_python_give_the_same_file(run):
    run("train classifier base.txt -o command --threads 1")
    lexloom.TextClassifier(threads=1).fit(*BASE).save("python")
    assert Path("command").read_bytes() == Path("python").read_bytes()


def test_the_summary_comes_before_training_and_the_result_last(run):
    result = run(f"train lm lines.txt --valid topics.csv -o m {SMALL}")
    notes = result.stderr
    assert notes.index("Read 100 rows") < notes.index("For validation: 60") < notes.index("epoch 1")
    assert result.stdout.startswith("Saved m: a language model")
    assert not Path("m.partial").exists()


def test_options_reach_the_model(run):
    run(f"train lm lines.txt -o m {SMALL} --no-tied --no-lowercase --activation tanh --memory 0")
    wanted = {"dim": 8, "tied": False, "lowercase": False, "activation": "tanh", "memory": 0}
    assert read_info("m")["options"].items() >= wanted.items()


@pytest.mark.parametrize(
    ("given", "stored"), [("balanced", "balanced"), ("x,y=2, b=0.5", {"x,y": 2, "b": 0.5})]
)
def test_class_weight_is_balanced_or_a_weight_for_each_label(run, given, stored):
    Path("data.csv").write_text('text,label\nred apple,"x,y"\nblue sky,b\n')
    run("train classifier data.csv -o m --class-weight", given)
    assert read_info("m")["options"]["class_weight"] == stored


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--dim 0", "--dim must be a whole number from 1"),
        ("--batch-size many", "--batch-size must be a whole number"),
        ("--learning-rate nan", "--learning-rate must be a number"),
        ("--pooling max", "--pooling"),
        ("--class-weight a", "--class-weight"),
        ("--class-weight a=-1", "--class-weight must be a number"),
        ("--class-weight c=2", "--class-weight names 'c'"),
        ("--freeze", "--freeze keeps"),
        ("--min-count 1000", "--min-count"),
        ("--resume --restart", "not both"),
    ],
)
def test_a_bad_option_is_named_as_it_was_typed(refused, options, message):
    assert message in refused(f"train classifier base.txt -o m {options}")
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"__label__a red\n__label__a blue\n", "only the label 'a'"),
        (b"__label__a,red apple\n" * 3, "line 1"),
        (b"__label__a red\n__label__b caf\xe9\n", "--encoding"),
    ],
)
def test_bad_data_leaves_the_old_model_whole(refused, content, message):
    Path("bad.txt").write_bytes(content)
    Path("m").write_text("old")
    assert message in refused("train classifier bad.txt -o m")
    assert Path("m").read_text() == "old"


def test_a_huge_learning_rate_never_saves_nan(refused):
    message = refused(f"train lm lines.txt -o m {SMALL} --optimizer sgd --learning-rate 1e12")
    assert "--learning-rate" in message and "Python" not in message
    assert not list(Path().glob("m*"))


@pytest.mark.parametrize(
    "options",
    [
        "-o lines.txt",
        "-o ./base.txt --valid base.txt",
        "-o lm --pretrained lm",
        "-o missing/m",
        "-o .",
    ],
)
def test_an_unsafe_output_is_refused_before_reading(models, refused, options):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "Read " not in refused(f"train lm lines.txt {options}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_restart_does_not_discard_a_checkpoint_that_is_an_input(run, refused):
    run(f"train lm lines.txt -o m {SMALL} --checkpoints ck")
    options = "--checkpoints ck --restart --pretrained ck/epoch-002.lexloom"
    assert "would overwrite" in refused(f"train lm lines.txt -o m {options}")


def test_an_output_inside_an_input_folder_is_refused(refused):
    Path("corpus").mkdir()
    Path("lines.txt").rename("corpus/lines.txt")
    assert "inside the input" in refused("train lm corpus -o corpus/m")


def test_every_checkpoint_is_a_model(run):
    run(f"train lm lines.txt -o m {SMALL} --checkpoints ck")
    assert sorted(p.name for p in Path("ck").iterdir()) == [
        "epoch-001.lexloom",
        "epoch-002.lexloom",
    ]
    run("eval ck/epoch-001.lexloom lines.txt")


def test_quantize_makes_a_smaller_file(run):
    for options in ("-o full", "-o small --quantize"):
        run(f"train classifier topics.csv {options}")
    assert Path("small").stat().st_size < Path("full").stat().st_size


def test_standard_input_with_a_byte_order_mark(run):
    result = run("train classifier - -o m", input=b"\xef\xbb\xbf" + Path("base.txt").read_bytes())
    assert "Read 40 rows with 2 labels from standard input" in result.stderr
    assert sorted(lexloom.load("m").vectors.words) == ["apple", "blue", "red", "sky"]


def test_labels_survive_as_typed(run):
    labels = {"desk": "Home Office", "bond": "007", "None": "NA", "void": "null"}
    Path("data.csv").write_text("text,label\n" + "".join(f"{t},{x}\n" for t, x in labels.items()))
    run("train classifier data.csv -o m")
    lines = run("predict m data.csv").stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == list(labels.values())


def test_reader_options_apply_and_separated_labels_make_it_multi_label(run):
    Path("data").write_bytes("a|b,café noir\nb,thé vert\n".encode("cp1252"))
    columns = "--no-header --text-column 2 --label-column 1 --label-separator |"
    run(f"train classifier data -o m --input-format csv --encoding cp1252 {columns}")
    assert read_info("m")["multi_label"] and "café" in lexloom.load("m").vectors


@pytest.mark.parametrize("data", ["topics.csv --valid lines.txt", "lines.txt --valid topics.csv"])
def test_text_column_is_for_the_table_beside_plain_text(run, data):
    run(f"train lm {data} --text-column text -o m {SMALL}")
    model, first = lexloom.load("m"), lexloom.read_dataset(data.split()[0]).texts[0]
    assert model.known_words([first]) == len(model.tokenize(first))
    assert model.history_[0]["valid_loss"] > 0


def test_windows_are_mapped_onto_the_first_vocabulary(run, write_windows):
    first, second = write_windows("one", list("abcde")), write_windows("two", list("cbead"))
    run(f"train lm {first} {second} --valid {first} -o same {SMALL}")
    run(f"train lm {first} {first} --valid {second} -o mapped {SMALL}")
    assert Path("same").read_bytes() == Path("mapped").read_bytes()
    scores = [json.loads(run(f"eval same {path} --json").stdout) for path in (first, second)]
    assert scores[0] == scores[1] and scores[0]["tokens"] == 148


def test_windows_that_would_be_misread_are_refused(run, refused, write_windows):
    train, other = write_windows("one", list("abcde")), write_windows("two", list("abcdz"))
    run(f"train lm {train} -o m {SMALL}")
    assert "'z'" in refused(f"train lm {train} --valid {other} -o n")
    assert "'z'" in refused(f"eval m {other}")
    assert "cannot be mixed" in refused(f"train lm {train} --valid lines.txt -o n")
    assert "cannot be mixed" in refused(f"eval m {train} lines.txt")
    assert "--context is 3" in refused(f"train lm {train} --context 3 -o n")
    assert "would overwrite" in refused(f"train lm {train} -o one/vocab.npy")
    np.save("one/x_targets.npy", np.full(148, -1))
    assert "run from 0 to 4" in refused(f"eval m {train}")


def test_a_model_never_replaces_a_data_file(refused):
    before = Path("topics.csv").read_bytes()
    assert "is a data file" in refused("train classifier base.txt -o topics.csv")
    assert Path("topics.csv").read_bytes() == before


def test_a_label_for_each_row_is_pointed_out(run):
    Path("ids.csv").write_text("text,label\n" + "".join(f"red,{row}\n" for row in range(30)))
    assert "a label of its own" in run("train classifier ids.csv -o m").stderr


def test_resuming_into_a_stream_names_the_flag_that_it_needs(refused):
    assert "--resume needs --checkpoints" in refused("train classifier base.txt -o - --resume")
