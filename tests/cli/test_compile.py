import os
import subprocess
import sys
from pathlib import Path

from every_command import SAVED
from fasttext_files import trained

# Lists each kernel that a command still asks the cache for, and so might have had to compile.
PROGRAM = """
import sys
from every_command import TASKS, other_lines, run, write_files
from lexloom.runtime.intrinsics import DiskCache

def load_overload(self, signature, context, load=DiskCache.load_overload):
    print(f"{line}: {self._name(signature)}", file=sys.__stdout__)
    return load(self, signature, context)

write_files()
run("compile")
DiskCache.load_overload = load_overload
for line in [*sum(TASKS.values(), []), *other_lines()]:
    run(line)
"""


def test_after_compile_no_command_needs_another_kernel():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", PROGRAM]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), (
        f"Run tools/write_signatures.py.\n{result.stdout}{result.stderr}"
    )


def test_compile_refuses_to_work_for_nothing(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "lines.txt/cache")  # A file stops even root.
    result = subprocess.run(
        [sys.executable, "-m", "lexloom", "compile"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "NUMBA_CACHE_DIR" in result.stderr


def test_the_notice_says_when_compiling_will_recur(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "lines.txt/cache")
    Path("words.bin").write_bytes(trained("skip-gram")[1])
    command = [sys.executable, "-m", "lexloom", "export", "words.bin", "-o", "words.txt"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "each time" in result.stderr
    assert "first time" not in result.stderr


def test_a_disabled_compiler_is_not_blamed_on_the_model(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    command = [sys.executable, "-m", "lexloom", "generate", SAVED / "language_model.lexloom"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stderr.startswith("Error: lexloom cannot run without Numba's compiler.")
