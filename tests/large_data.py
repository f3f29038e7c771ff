"""Makes small data behave as large data does."""

import tempfile

from lexloom.cli import training_data
from lexloom.models.bag import examples, optimizer, outliers
from lexloom.models.classifier.learning import transfer
from lexloom.models.labelling import labels
from lexloom.models.regressor import scores
from lexloom.runtime import spill
from lexloom.text import corpus, inputs

# For a process of its own.
SPILL_EARLY = "from lexloom.runtime import spill; spill._TEXT_BYTES = spill._TOKEN_BYTES = 64"


def spill_early(monkeypatch):
    """Also makes blocks tiny. Returns a list that gets the folder of each temporary file."""
    folders, make = [], tempfile.TemporaryFile

    def recorded(**options):
        folders.append(options["dir"] and str(options["dir"]))
        return make(**options)

    monkeypatch.setattr(tempfile, "TemporaryFile", recorded)
    monkeypatch.delenv("TMPDIR", raising=False)
    for module in (spill, training_data, examples, optimizer, outliers, transfer, labels, scores):
        monkeypatch.setattr(module, "BLOCK_ITEMS", 37)
    monkeypatch.setattr(spill, "_TEXT_BYTES", 64)
    monkeypatch.setattr(spill, "_TOKEN_BYTES", 64)
    monkeypatch.setattr(inputs, "_BLOCK_VALUES", 23)
    monkeypatch.setattr(corpus, "_BATCH_CHARACTERS", 500)
    # Features are counted 50 texts at a time. The kernels keep their own values, and their order.
    monkeypatch.setattr(examples, "BLOCK_IDS", 50 * 32)
    monkeypatch.setattr(examples, "BUFFER_BLOCKS", 1)
    return folders
