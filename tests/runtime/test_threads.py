import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from lexloom.runtime.phases import claim, finish, run_phases
from lexloom.runtime.threads import run_tasks, spans


@pytest.mark.parametrize("threads", [None, 1, 2, 16])
def test_results_come_in_the_order_of_their_tasks(threads):
    assert run_tasks(str, range(200), threads) == list(map(str, range(200)))


def test_an_error_in_any_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda task: 1 / (task - 50), range(100), 2)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_no_task_outlives_a_call_whose_own_task_fails(error):
    caller, both, ended = threading.current_thread(), threading.Barrier(2, timeout=60), []

    def task(number):
        both.wait()
        if threading.current_thread() is caller:
            raise error
        time.sleep(0.1)
        ended.append(number)

    with pytest.raises(error):
        run_tasks(task, range(2), 2)
    assert len(ended) == 1


def test_a_call_that_a_failed_submit_left_queued_takes_no_task(monkeypatch):
    def submit(function, *arguments):
        threading.Thread(target=function, args=arguments).start()
        raise RuntimeError("can't start new thread")

    def task(number):
        time.sleep(0.01)
        return threading.current_thread()

    monkeypatch.setattr("lexloom.runtime.threads._pool", lambda _: SimpleNamespace(submit=submit))
    assert run_tasks(task, range(5), 2) == [threading.current_thread()] * 5


def test_tasks_that_start_tasks_cannot_block_the_pool():
    assert run_tasks(lambda n: sum(run_tasks(abs, range(n), 8)), [5] * 20, 8) == [10] * 20


@pytest.mark.parametrize("length", [0, 1, 7, 8, 9, 100])
def test_spans_cover_the_range_once(length):
    parts = spans(length, 8)
    assert [item for start, stop in parts for item in range(start, stop)] == list(range(length))
    assert all(0 < stop - start <= 8 for start, stop in parts)


LATE_THREAD = """
import threading
{}
def late():
    threading.main_thread().join()
    from lexloom.runtime.threads import run_tasks
    print(run_tasks(abs, [-1, -2], None), run_tasks(abs, [-1, -2], 2))
threading.Thread(target=late).start()
"""


@pytest.mark.parametrize(
    "before", ["", "from lexloom.runtime.threads import run_tasks; run_tasks(abs, [1, 2], 2)"]
)
def test_a_thread_that_outlives_the_main_one_can_run_tasks(before):
    command = [sys.executable, "-c", LATE_THREAD.format(before)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[1, 2] [1, 2]\n", "")


@pytest.mark.parametrize("shards", [1, 2, 3])
def test_each_shard_runs_once_and_no_phase_opens_early(shards):
    done = []

    def work(board, thread):
        while (job := claim(board, thread, 50))[0] < 50:
            done.append(job)
            finish(board)

    run_phases(work, shards)
    assert sorted(done) == [(phase, shard) for phase in range(50) for shard in range(shards)]
    assert [phase for phase, _ in done] == sorted(phase for phase, _ in done)


@pytest.mark.parametrize("failing", [0, 1])
@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_thread_that_fails_with_a_shard_in_hand_frees_the_others(failing, error):
    claimed, freed = threading.Barrier(2, timeout=60), threading.Event()

    def work(board, thread):
        claim(board, thread, 9)
        claimed.wait()
        if thread == failing:
            time.sleep(0.02)  # The other thread is asleep by now.
            raise error
        finish(board)
        if claim(board, thread, 9)[0] == 9:
            freed.set()

    with pytest.raises(error):
        run_phases(work, 2)
    assert freed.wait(60)
