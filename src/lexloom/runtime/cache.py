"""The files that hold compiled kernels. Each begins with a CRC-32 of the rest."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

RELEASE = next((found.version for found in metadata.distributions(name="lexloom")), "unknown")
# A kernel's name and its key. Other programs may keep files in the same folder.
_ENTRIES = f"*-{'[0-9a-f]' * 20}.*"


def read(folders: Sequence[Path], name: str) -> bytes | None:
    """The first intact entry of that name."""
    for folder in folders:
        with suppress(OSError):
            content = (folder / name).read_bytes()
            if len(content) > 4 and content[:4] == zlib.crc32(content[4:]).to_bytes(4):
                return content[4:]
    return None


def write(folders: Sequence[Path], name: str, entry: bytes) -> None:
    """To the first folder that takes it. A write that is cut short fails the checksum."""
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                # Prune once for each release, so that two do not keep evicting each other.
                (folder / f"lexloom-{RELEASE}").touch(exist_ok=False)
                for path in folder.glob(_ENTRIES):
                    path.unlink(missing_ok=True)
            (folder / name).write_bytes(zlib.crc32(entry).to_bytes(4) + entry)
            return
