"""Outputs that two runs want, that a killed run left, and that are standard output."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lexloom import LexloomError, score_corpus
from lexloom.storage.claims import claimed

pytestmark = pytest.mark.usefixtures("models")


def test_a_second_run_is_refused_and_a_killed_one_is_cleared_away(start, run, refused):
    before = set(Path().iterdir())
    first = start("predict topics -o out.jsonl")
    while not any(Path().glob(".*.tmp")):  # It holds its draft open while it waits for input.
        assert first.poll() is None
        time.sleep(0.02)
    assert "Another run is writing out.jsonl" in refused("score topics lines.txt -o out.jsonl")
    assert any(Path().glob(".*.tmp"))
    first.kill()
    first.wait()
    run("predict topics lines.txt -o out.jsonl")
    assert set(Path().iterdir()) == before | {Path("out.jsonl")}


@pytest.mark.parametrize(
    "line", ["train classifier base.txt", "export lm", "embed topics base.txt"]
)
def test_every_command_claims_its_output(refused, line):
    with claimed("out"):
        assert "Another run" in refused(f"{line} -o out")


def test_a_folder_is_claimed_under_any_name():
    Path("out").mkdir()
    with claimed(Path("out").absolute()), pytest.raises(LexloomError, match="Another run"):
        score_corpus("topics", ["lines.txt", "base.txt"], "out/")


@pytest.mark.parametrize("line", ["predict topics lines.txt", "score topics -o -"])
def test_results_are_not_appended_to_the_input(line):
    path = Path("lines.txt")
    before = path.read_bytes()
    with path.open("rb") as source, path.open("ab") as target:
        command = [sys.executable, "-m", "lexloom", *line.split()]
        result = subprocess.run(command, stdin=source, stdout=target, stderr=subprocess.PIPE)
    assert b"would add to" in result.stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("score topics lines.txt base.txt", b'"probability"'),
        ("filter topics topics.csv --label food --keep-top 10%", b"text,label"),
        ("export lm", b"york "),
        ("train classifier base.txt", b"format_version"),
    ],
)
def test_standard_output_needs_no_file_of_that_name(run, monkeypatch, capfdbinary, line, expected):
    def without_devices(real):
        def call(path, *arguments, **options):
            return real("/missing" if str(path).startswith("/dev") else path, *arguments, **options)

        return call

    for name in ("stat", "lstat", "open", "access"):
        monkeypatch.setattr(os, name, without_devices(getattr(os, name)))
    assert run(f"{line} -o -").stdout == ""
    assert expected in capfdbinary.readouterr().out


def test_an_audit_does_not_replace_the_file_on_its_standard_input():
    command = [sys.executable, "-m", "lexloom", "audit", "-o", "topics.csv"]
    with Path("topics.csv").open("rb") as source:
        result = subprocess.run(command, stdin=source, stderr=subprocess.PIPE)
    assert b"would overwrite standard input" in result.stderr
