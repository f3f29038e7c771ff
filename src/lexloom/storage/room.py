"""The largest file that the disk and the process's limits allow."""

import math
import shutil
import sys
from pathlib import Path

from lexloom.storage.atomic import AnyPath, is_stream


def free_space(path: AnyPath) -> float:
    """In bytes, on the disk of a file that may not exist yet."""
    try:
        usage = shutil.disk_usage(Path(path).resolve().parent)
    except OSError:
        return math.inf
    return usage.free if usage.total else math.inf  # Some network mounts report no size.


def room_at(path: AnyPath) -> float:
    """The free space, or the limit on a file's size if that is less."""
    if is_stream(path):
        return math.inf
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
            return min(limit, free_space(path))
    return free_space(path)
