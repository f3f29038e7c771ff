"""Running shards on an existing Dask cluster, whose workers see the same files as this machine."""

import secrets
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from threading import Event
from typing import Any

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Shard, Step, run_shard
from lexloom.errors import LexloomError, Option
from lexloom.storage.atomic import is_stream

try:
    import dask
    import distributed
except ImportError as error:
    advice = 'Install it from the checkout: pip install ".[dask]"'
    raise LexloomError(Option("scheduler"), f" needs lexloom's dask extra. {advice}") from error


class _StepOnWorker(distributed.WorkerPlugin):
    """Each worker gets it once, even one that joins later. Scattered data would die with them."""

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


@contextmanager
def on_cluster(step: Step, shards: list[Shard], address: str) -> Iterator[list[Future[Any]]]:
    """A future for each shard. Dask gives a lost worker's shards to the others."""
    name = f"lexloom-{secrets.token_hex(8)}"
    tasks = {f"{name}-{index}": _for_workers(shard) for index, shard in enumerate(shards)}
    if address.startswith(("tls:", "wss:")) and not dask.config.get("distributed.comm.tls.ca-file"):
        settings = "distributed.comm.tls.ca-file, client.cert and client.key"
        raise LexloomError(f"{address} needs certificates: set Dask's {settings}.")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        raise LexloomError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error
    executor = client.get_executor()
    try:
        client.register_plugin(_StepOnWorker(step), name=name)
        yield [executor.submit(_run_on_worker, tasks[key], name, key=key) for key in tasks]
    except ImportError as error:
        raise LexloomError(f"Install this version of lexloom on each worker: {error}.") from error
    except distributed.KilledWorker as error:
        source = tasks[str(error.task)].sources[0]
        raise LexloomError(f"Several workers died on {source.name}. See their logs.") from error
    except (CancelledError, distributed.comm.CommClosedError) as error:
        raise LexloomError(f"The cluster at {address} dropped the job. Run it again.") from error
    finally:
        with client, suppress(Exception):  # The scheduler may be gone, and that error comes first.
            executor.shutdown(wait=False)
            client.unregister_worker_plugin(name)


def _for_workers(shard: Shard) -> Shard:
    """With absolute paths, since a worker runs in a folder of its own."""
    written = filter(None, [shard.output, shard.bad_records])
    for path in [*(source.path for source in shard.sources), *written]:
        if path is None or is_stream(path):
            problem = f", {path or 'standard input'} must be a file that the workers can open too."
            raise LexloomError("With ", Option("scheduler"), problem)
    sources = [replace(one, path=one.path and one.path.absolute()) for one in shard.sources]
    bad_records = shard.bad_records and shard.bad_records.absolute()
    return replace(shard, sources=sources, output=shard.output.absolute(), bad_records=bad_records)
