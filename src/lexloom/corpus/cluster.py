"""Running shards on an existing Dask cluster, whose workers see the same files as this machine."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from threading import Event
from typing import Any

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Shard, Step, run_shard
from lexloom.errors import LexloomError, Option
from lexloom.storage.atomic import is_stream

try:
    import distributed
except ImportError as error:
    raise LexloomError(
        "--scheduler needs lexloom's dask extra. "
        'Install it from the checkout: pip install ".[dask]"'
    ) from error


class _StepOnWorker(distributed.WorkerPlugin):
    """The scheduler hands a plugin once to each worker, also to one that joins or restarts later.

    Scattered data would be lost with the last worker that holds it.
    """

    def __init__(self, step: Step) -> None:
        self.step, self.version = step, version("lexloom")

    def setup(self, worker: Any) -> None:
        self.stop, self.own_version = Event(), version("lexloom")

    def teardown(self, worker: Any) -> None:
        self.stop.set()


def _run_on_worker(shard: Shard, plugin: str) -> CorpusCounts:
    held: Any = distributed.get_worker().plugins[plugin]
    if held.own_version != held.version:  # It might give other results, without any error.
        raise ImportError(f"one has {held.own_version}, not {held.version}")
    return run_shard(held.step, shard, held.stop)


def run_on_cluster(
    step: Step, shards: list[Shard], address: str, on_done: Callable[[CorpusCounts], None]
) -> list[CorpusCounts]:
    """Each shard's counts. Dask gives a lost worker's shards to the others."""
    name, tasks = f"lexloom-{secrets.token_hex(8)}", list(map(_for_workers, shards))
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LexloomError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error
    with client:
        futures, results = [], {}
        try:
            client.register_plugin(_StepOnWorker(step), name=name)
            keys = [f"{name}-{index}" for index in range(len(shards))]
            futures = client.map(_run_on_worker, tasks, key=keys, plugin=name)
            for future in distributed.as_completed(futures, loop=client.loop):
                results[future.key] = future.result()
                on_done(results[future.key])
            return [results[key] for key in keys]
        except ImportError as error:
            raise LexloomError(
                f"Install this version of lexloom on each worker: {error}."
            ) from error
        except distributed.KilledWorker as error:
            shard = shards[keys.index(str(error.task))]
            raise LexloomError(
                f"Several workers died on {shard.sources[0].name}. See their logs."
            ) from error
        except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
            raise LexloomError(
                f"The cluster at {address} dropped the job. Run the command again to go on."
            ) from error
        finally:
            with suppress(Exception):  # The scheduler may be gone, and that error comes first.
                client.cancel(futures)
                client.unregister_worker_plugin(name)


def _for_workers(shard: Shard) -> Shard:
    """With absolute paths, since a worker runs in a folder of its own."""
    written = filter(None, [shard.output, shard.bad_records])
    for path in [*(source.path for source in shard.sources), *written]:
        if path is None or is_stream(path):
            problem = f", {path or 'standard input'} must be a file that the workers can open too."
            raise LexloomError("With ", Option("scheduler"), problem)
    receipt = shard.receipt
    return replace(
        shard,
        sources=[replace(one, path=one.path and one.path.absolute()) for one in shard.sources],
        output=shard.output.absolute(),
        bad_records=shard.bad_records and shard.bad_records.absolute(),
        receipt=receipt
        and replace(receipt, path=receipt.path.absolute(), output=receipt.output.absolute()),
    )
