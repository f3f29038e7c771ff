import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
from corpus_files import contents

from lexloom import embed_corpus, filter_corpus, score_corpus
from lexloom.corpus import execution
from lexloom.corpus.counts import CorpusCounts


def run(monkeypatch, run_shard, names, threads):
    monkeypatch.setattr(execution, "run_shard", run_shard)
    shards = [SimpleNamespace(output=name, finished=lambda: None) for name in names]
    return execution.run_shards(threads, None, False, SimpleNamespace(verb="read"), shards)


def test_a_batch_that_is_handed_over_after_a_failure_is_not_waited_for(monkeypatch):
    begun, ended = threading.Event(), []

    def run_shard(step, shard, stop, on_progress, map_batches):
        if shard.output == "bad":
            begun.wait()
            raise ValueError("a bad record")
        begun.set()
        stop.wait()
        time.sleep(0.1)  # By now the executor has shut down.
        ended.extend(map_batches(str, ["a batch"]))

    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="a bad record"):
        pool.submit(run, monkeypatch, run_shard, ["bad", "late"], 3).result(20)
    assert ended == ["a batch"]


@pytest.mark.parametrize(("shards", "threads"), [(1, 1), (1, 3), (2, 3), (4, 2)])
def test_batches_stay_in_order_with_few_read_ahead_and_no_extra_threads(
    monkeypatch, shards, threads
):
    workers = set()

    def work(batch):
        workers.add(threading.get_ident())
        time.sleep(0.05 if batch % 40 == 0 else 0)
        return batch

    def run_shard(step, shard, stop, on_progress, map_batches):
        read = []
        batches = (read.append(batch) or batch for batch in range(100))
        for expected, found in enumerate(map_batches(work, batches)):
            assert found == expected >= len(read) - 4 * threads
        return CorpusCounts(kept=found + 1)

    counts = run(monkeypatch, run_shard, range(shards), threads)
    assert [one.kept for one in counts] == [100] * shards
    assert min(threads, 2) <= len(workers) <= threads


@pytest.mark.parametrize(
    ("model", "job"),
    [
        ("topic_model", score_corpus),
        ("topic_model", embed_corpus),
        ("topic_model", partial(filter_corpus, label="food")),
        ("topic_model", partial(filter_corpus, label="food", keep_top=0.1)),
        ("grammar_model", score_corpus),
        ("grammar_model", partial(filter_corpus, keep_top=0.1)),
    ],
)
def test_tasks_and_their_results_pickle(request, shards, tmp_path, monkeypatch, model, job):
    def copied(value):
        return pickle.loads(pickle.dumps(value))

    def run_copy(step, shard, *_, run_shard=execution.run_shard):
        def map_copies(step, batches):
            return ((batch, copied(step.apply(copied(batch.texts)))) for batch in batches)

        return copied(run_shard(*copied((step, shard)), map_batches=map_copies))

    counts = job(model := request.getfixturevalue(model), shards, tmp_path / "plain")
    monkeypatch.setattr(execution, "run_shard", run_copy)
    assert job(model, shards, tmp_path / "copied") == counts
    assert contents(tmp_path / "copied") == contents(tmp_path / "plain")
