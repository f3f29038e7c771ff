from concurrent.futures import ThreadPoolExecutor

import pytest

from lexloom.runtime.phases import claim, finish, new_board
from lexloom.runtime.threads import run_tasks, spans


@pytest.mark.parametrize("threads", [None, 1, 2, 16])
def test_results_come_in_the_order_of_their_tasks(threads):
    assert run_tasks(str, range(200), threads) == list(map(str, range(200)))


def test_an_error_in_any_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda task: 1 / (task - 50), range(100), 2)


def test_tasks_that_start_tasks_cannot_block_the_pool():
    assert run_tasks(lambda n: sum(run_tasks(abs, range(n), 8)), [5] * 20, 8) == [10] * 20


@pytest.mark.parametrize("length", [0, 1, 7, 8, 9, 100])
def test_spans_cover_the_range_once(length):
    parts = spans(length, 8)
    assert [item for start, stop in parts for item in range(start, stop)] == list(range(length))
    assert all(0 < stop - start <= 8 for start, stop in parts)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_each_shard_runs_once_and_no_phase_opens_early(threads):
    board, done = new_board(3), []

    def work(thread):
        while (job := claim(board, thread, 50))[0] < 50:
            done.append(job)
            finish(board)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, range(threads)))
    assert sorted(done) == [(phase, shard) for phase in range(50) for shard in range(3)]
    assert [phase for phase, _ in done] == sorted(phase for phase, _ in done)
