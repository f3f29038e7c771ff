"""Reading back what a run over a corpus wrote."""

import json


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def contents(folder):
    """Every file but the receipts, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".done")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
