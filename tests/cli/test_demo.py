import re
from pathlib import Path

from lexloom.cli.demo_data import manual_sentences


def test_the_demo_trains_each_model_and_writes_its_files(run):
    shown = run("demo --threads 1").stdout
    assert "held-out sentences" in shown and "10 of 10 right on its training data" in shown
    assert "lexloom train lm" in shown
    assert re.search(r"dictonary \(never seen\) .*dictionary", shown)
    files = list(Path("lexloom-demo").iterdir())
    assert {"report.html", "map.png", "curves.png"} <= {file.name for file in files}
    assert all(str(file) in shown for file in files)
    assert 'id="live"' in Path("lexloom-demo/report.html").read_text("utf-8")
    run("eval lexloom-demo/lm.lexloom lines.txt")


def test_a_folder_that_cannot_be_made_is_refused_at_once(refused):
    assert refused("demo -o lines.txt").startswith("Error: Cannot make the folder")


def test_held_out_sentences_are_whole_and_occur_nowhere_else():
    training, held_out = manual_sentences()
    everything = [sentence.lower() for sentence in training + held_out]
    assert len(held_out) > 100 and len(set(everything)) == len(everything)
    assert all("\n" not in sentence and sentence[-1] in ".:" for sentence in everything)
