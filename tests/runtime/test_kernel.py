"""Where compiled code is kept, seen from fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import lexloom

CALLER = """
from callee import step
from lexloom.runtime.kernel import kernel

@kernel
def twice(value):
    return step(step(value))
"""
CALLEE = """
from lexloom.runtime.kernel import inline

@inline
def step(value):
    return value + {}
"""


def run(code, folder, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    result = subprocess.run(
        [sys.executable, "-B", "-c", code],
        cwd=folder,
        env=inherited | environment,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_a_kernel_is_cached_until_a_file_that_it_calls_changes(tmp_path):
    code = "from caller import twice; print(twice(0), len(twice.stats.cache_hits))"
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert run(code, tmp_path) == ["2", "0"]
    assert run(code, tmp_path) == ["2", "1"]
    (tmp_path / "callee.py").write_text(CALLEE.format(5))
    assert run(code, tmp_path) == ["10", "0"]


def test_kernels_run_where_no_cache_folder_can_be_written(tmp_path):
    # Permissions would not stop root, but a file where each folder belongs stops everyone.
    package, ignore = tmp_path / "lexloom", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(lexloom.__file__).parent, package, ignore=ignore)
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    code = """
import lexloom
from lexloom.runtime.randomness import shuffled
lexloom.LanguageModel, lexloom.TextClassifier
print(lexloom.__file__ == __import__("os").path.abspath("lexloom/__init__.py"))
print(shuffled(0, 1, 0), shuffled.stats.cache_path)
"""
    assert run(code, tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home)) == ["True", "0", "None"]
    assert not list(tmp_path.rglob("*.nbi"))
