import time
from threading import Event, Thread
from types import SimpleNamespace

from lexloom.corpus import local


def test_a_batch_that_is_handed_over_after_a_failure_is_not_waited_for(monkeypatch):
    begun, errors = Event(), []

    def run_shard(step, shard, stop, on_progress, mapper):
        if shard.output == "bad":
            begun.wait()
            raise ValueError("a bad record")
        begun.set()
        stop.wait()
        time.sleep(0.1)  # By now the spare threads have been told to leave.
        return list(mapper(str, ["a batch"]))

    def job():
        try:
            local.run_locally(None, [SimpleNamespace(output=n) for n in ("bad", "late")], 3, id, id)
        except ValueError as error:
            errors.append(str(error))

    monkeypatch.setattr(local, "run_shard", run_shard)
    thread = Thread(target=job, daemon=True)
    thread.start()
    thread.join(20)
    assert errors == ["a bad record"]
