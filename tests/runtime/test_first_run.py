import os
import subprocess
import sys

PROGRAM = """
import random, sys
from lexloom import LanguageModel

chance = random.Random(0)
lines = [" ".join(f"w{int(900 ** chance.random())}" for _ in range(20)) for _ in range(1000)]
LanguageModel(epochs=1, dim=48, hidden=256, dropout=0.1).fit(lines).save(sys.argv[1])
"""


def test_the_run_that_compiles_gives_the_same_file_as_later_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for name in ("first", "later"):
        command = [sys.executable, "-c", PROGRAM, tmp_path / name]
        subprocess.run(command, env=environment, check=True)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "later").read_bytes()
