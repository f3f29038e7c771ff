import threading
import time

import pytest

from lexloom.corpus.threads import map_ahead


@pytest.mark.parametrize("threads", [1, 3])
def test_batches_stay_in_order_with_few_read_ahead_and_no_extra_threads(threads):
    workers, read = set(), []

    def work(batch):
        workers.add(threading.get_ident())
        time.sleep(0.05 if batch % 40 == 0 else 0)
        return batch

    batches = (read.append(batch) or batch for batch in range(100))
    for expected, found in enumerate(map_ahead(work, batches, threads)):
        assert found == expected >= len(read) - 4 * threads
    assert found == 99
    assert min(threads, 2) <= len(workers) <= threads
