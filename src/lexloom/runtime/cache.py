"""The files that hold compiled kernels. Each begins with a CRC-32 of the rest."""

import functools
import logging
import os
import tempfile
import zlib
from contextlib import suppress
from importlib import metadata
from pathlib import Path

RELEASE = next((found.version for found in metadata.distributions(name="lexloom")), "unknown")
UNWRITABLE = "The cache is read-only or full: set NUMBA_CACHE_DIR to a folder that can be written."
# A kernel's name and its key. Other programs may keep files in the same folder.
_ENTRIES = f"*-{'[0-9a-f]' * 20}.*"
_LARGEST_KERNEL = 2**20  # Bytes.

# `make wheel` puts kernels here, for these levels of the x86-64 psABI. The features are LLVM's.
_BUNDLED = Path(__file__).with_name("kernels")
_V3 = "cx16 sahf popcnt sse3 sse4.1 sse4.2 ssse3 avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
_LEVELS = {"x86-64-v4": f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl", "x86-64-v3": _V3}


@functools.cache
def folders() -> list[Path]:
    """Compiled code is looked for in each of these, and saved in the first that takes it."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen).absolute()]
    found = [Path(__file__).with_name("__pycache__")]
    with suppress(RuntimeError):  # The user has no home.
        found.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lexloom"))
    return found


def writable_folder() -> Path | None:
    """The folder in which newly compiled code would be kept."""
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(bytes(_LARGEST_KERNEL))
            return folder
    return None


@functools.cache
def announce_miss() -> None:
    """Say once why this run is slow, and whether the next one will be."""
    when = "but only the first time." if writable_folder() else f"each time. {UNWRITABLE}"
    logging.getLogger("lexloom").info(f"Compiling for this machine. This takes a while, {when}")


@functools.cache
def targets(triple: str, processor: str, features: str) -> list[tuple[str, str, str]]:
    """Those whose code runs on this one, in the order to look for them. It is the last itself."""
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    levels = [level for level, needed in _LEVELS.items() if present.issuperset(needed.split())]
    return [*((triple, level, "") for level in levels), (triple, processor, features)]


def read(name: str) -> bytes | None:
    """The first intact entry of that name."""
    for folder in [_BUNDLED, *folders()]:
        with suppress(OSError):
            content = (folder / name).read_bytes()
            if len(content) > 4 and content[:4] == zlib.crc32(content[4:]).to_bytes(4):
                return content[4:]
    return None


def write(name: str, entry: bytes) -> None:
    """To the first folder that takes it. A write that is cut short fails the checksum."""
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                # Prune once for each release, so that two do not keep evicting each other.
                (folder / f"lexloom-{RELEASE}").touch(exist_ok=False)
                for path in folder.glob(_ENTRIES):
                    path.unlink(missing_ok=True)
            (folder / name).write_bytes(zlib.crc32(entry).to_bytes(4) + entry)
            return
