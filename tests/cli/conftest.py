"""Runs commands in this process, in a folder that holds small data and models."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from corpora import sentences, topics

from lexloom.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("base.txt").write_text("__label__a red apple\n__label__b blue sky\n" * 20)
    Path("lines.txt").write_text("\n".join(sentences(100)) + "\n")
    with Path("topics.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(*topics(60, seed=1), strict=True)])


@pytest.fixture
def models(folder, grammar_model, topic_model, tag_model):
    grammar_model.save("lm")
    topic_model.save("topics")
    tag_model.save("tags")


def _invoke(line, arguments, input=None):
    return CliRunner().invoke(main, [*line.split(), *arguments], input, catch_exceptions=False)


@pytest.fixture
def run():
    """Runs the words of `line`, then any `arguments` that hold spaces, and checks how it ends."""

    def run(line, *arguments, input=None, exit_code=0):
        result = _invoke(line, arguments, input)
        assert result.exit_code == exit_code, result.output
        return result

    return run


@pytest.fixture
def refused():
    """Runs a command that must fail without results, and gives its message."""

    def refused(line, *arguments, input=None):
        result = _invoke(line, arguments, input)
        assert result.exit_code in (1, 2)
        assert result.stdout == ""
        return result.stderr

    return refused


@pytest.fixture
def start():
    """Starts a command as a process with pipes, after the Python statements in `setup`."""
    processes = []

    def start(line, setup="pass"):
        program = f"{setup}\nfrom lexloom.cli.main import main\nmain()"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # Unbuffered output would hide a missing flush.
        environment = os.environ | {"PYTHONUNBUFFERED": ""}
        command = [sys.executable, "-c", program, *line.split()]
        processes.append(subprocess.Popen(command, **pipes, env=environment, text=True))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def write_windows():
    """Writes windows in which each of the words follows the one before it in the alphabet."""

    def write_windows(folder, vocabulary):
        Path(folder).mkdir()
        ids = np.array([vocabulary.index(word) for word in sorted(vocabulary)] * 30)
        rows = np.lib.stride_tricks.sliding_window_view(ids, 3)
        np.save(f"{folder}/x_inputs.npy", rows[:, :2])
        np.save(f"{folder}/x_targets.npy", rows[:, 2])
        np.save(f"{folder}/vocab.npy", np.array(vocabulary))
        return f"{folder}/x_inputs.npy"

    return write_windows
