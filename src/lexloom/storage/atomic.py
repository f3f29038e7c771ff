"""Atomic writes, by a temporary file (a draft) and a rename, and checks of output paths."""

import errno
import io
import os
import re
import secrets
import shutil
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from lexloom.errors import LexloomError

AnyPath = str | os.PathLike[str]

# Known by its name alone, since some systems have no such file.
STANDARD_OUTPUT = "/dev/stdout"

# Only a write fails in these ways, even one that bypasses the file object, as NumPy's do.
_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_write(path: AnyPath) -> Iterator[BinaryIO]:
    """Give a file to write to, which takes the place of `path` if the block raises nothing.

    An existing file keeps its permissions. A device or a pipe is written to, never replaced.
    """
    existing = _writable(path)
    if is_stream(path):
        descriptor = _descriptor(path)
        with _writing(path):
            raw = _WatchedFile(path if descriptor is None else os.dup(descriptor), "w")
        with _buffered(raw, path) as file:
            yield file
        return

    target = Path(path).resolve()
    draft = target.with_name(f"{draft_stem(target)}.{secrets.token_hex(4)}.tmp")
    with _writing(path):
        raw = _WatchedFile(draft, "x")
    try:
        with _buffered(raw, path) as file:
            if existing is not None:
                with suppress(OSError):  # FAT and some network shares have no permissions.
                    draft.chmod(stat.S_IMODE(existing.st_mode))
            yield file
            with _writing(path):
                file.flush()
                os.fsync(file.fileno())
        with _writing(path):
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LexloomError(f"Cannot make the folder {folder}: {error.strerror}.") from None


def remove_drafts(paths: Iterable[Path]) -> None:
    """Remove the temporary files that killed processes left for any of `paths`."""
    targets = (path.resolve() for path in paths if not is_stream(path))
    stems = {target.parent / draft_stem(target) for target in targets}
    for folder in {stem.parent for stem in stems}:
        with suppress(OSError):
            for draft in folder.glob(".*.tmp"):
                if draft.with_suffix("").with_suffix("") in stems:
                    shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def draft_stem(target: Path) -> str:
    """The prefix of `target`'s temporary files. Shortened, to fit the file system's limit."""
    return f".{target.name[:48]}.{zlib.crc32(os.fsencode(target.name)):08x}"


def check_output(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Refuse a path that cannot be written, or whose writing would change one of `inputs`."""
    existing = _writable(path)
    if existing is None or not stat.S_ISREG(existing.st_mode):
        return
    for source in inputs:
        if any(os.path.samestat(existing, other) for other in _files_of(source)):
            name = "standard input" if source == "-" else f"the input {source}"
            harm = "overwrite" if _descriptor(path) is None else "add to"
            output = "to standard output" if _descriptor(path) == 1 else path
            raise LexloomError(f"Writing {output} would {harm} {name}. Choose another output.")


def refuse_inside(output: Path, inputs: list[str]) -> None:
    """The next run would read such an output as data."""
    for name in inputs:
        if Path(name).is_dir() and output.resolve().is_relative_to(Path(name).resolve()):
            raise LexloomError(f"The output {output} is inside the input {name}. Choose another.")


def _writable(path: AnyPath) -> os.stat_result | None:
    """Refuse a path that cannot be written. Return the status of what is there now."""
    with _writing(path):
        if (descriptor := _descriptor(path)) is not None:
            return os.fstat(descriptor)
        try:
            existing = Path(path).stat()
        except (FileNotFoundError, NotADirectoryError):
            existing = None
    folder = Path(path).resolve().parent
    if os.fspath(path).endswith(("/", os.sep)) or (existing and stat.S_ISDIR(existing.st_mode)):
        problem = "it is a folder, and a file name is needed"
    elif is_stream(path):
        return existing
    elif not folder.is_dir():
        problem = f"the folder {folder} does not exist"
    elif not os.access(folder, os.W_OK | os.X_OK):
        problem = f"no permission to write in {folder}"
    elif existing and not os.access(path, os.W_OK):
        problem = "no permission to change that file"
    else:
        return existing
    raise LexloomError(f"Cannot write {path}: {problem}.")


def is_stream(path: AnyPath) -> bool:
    """Whether it is an open descriptor, a pipe or a device: written to, with nothing beside it."""
    if _descriptor(path) is not None:  # Even if the shell has redirected it to a file.
        return True
    return os.path.exists(path) and not (Path(path).is_file() or Path(path).is_dir())  # noqa: PTH110


def _descriptor(path: AnyPath) -> int | None:
    name = Path(path).as_posix()
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", name)
    return int(numbered[1]) if numbered else {STANDARD_OUTPUT: 1, "/dev/stderr": 2}.get(name)


def _files_of(source: AnyPath) -> Iterator[os.stat_result]:
    if source == "-":
        with suppress(OSError):
            yield os.fstat(0)
        return
    for file in Path(source).rglob("*") if Path(source).is_dir() else [Path(source)]:
        with suppress(OSError):  # A missing input is for its reader to report.
            yield file.stat()


class _WatchedFile(io.FileIO):
    """Remembers a failed write, to tell it from the other errors of the caller's block."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error
            raise


@contextmanager
def _buffered(raw: _WatchedFile, path: AnyPath) -> Iterator[BinaryIO]:
    file = io.BufferedWriter(raw)
    try:
        yield file
        with _writing(path):
            file.close()
    except OSError as error:
        if error is not raw.failure and error.errno not in _OUT_OF_SPACE:
            raise
        with _writing(path):
            raise
    finally:
        with suppress(OSError):  # A second failure to flush must not hide the first.
            file.close()


@contextmanager
def _writing(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has gone, as with `| head`, which is not the user's mistake.
    except OSError as error:
        raise LexloomError(f"Cannot write {path}: {error.strerror or error}.") from error
