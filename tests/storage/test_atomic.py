import errno
import os
import stat
import subprocess
import sys

import pytest
from dataset_files import write

from lexloom import LexloomError
from lexloom.storage.atomic import atomic_write, check_output

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def old(tmp_path):
    return write(tmp_path / "model", "old")


@pytest.mark.parametrize("error", [KeyboardInterrupt(), FileNotFoundError(errno.ENOENT, "input")])
def test_another_error_passes_unchanged_and_leaves_the_old_file(old, error):
    with pytest.raises(type(error)), atomic_write(old) as file:
        file.write(b"half")
        raise error
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


@posix
def test_a_write_that_finds_no_room_is_named_and_leaves_the_old_file(old):
    code = (
        "import resource, sys; from lexloom.storage.atomic import atomic_write\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "with atomic_write(sys.argv[1]) as file: file.write(bytes(10**6))"
    )
    run = subprocess.run([sys.executable, "-B", "-c", code, old], capture_output=True, text=True)
    assert f"LexloomError: Cannot write {old}" in run.stderr
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


@posix
def test_permissions_and_links_are_kept(old):
    old.chmod(0o640)
    (link := old.with_name("link")).symlink_to(old)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o640)


def test_the_longest_file_name_can_be_written(tmp_path):
    with atomic_write(tmp_path / ("x" * 255)) as file:
        file.write(b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_output(pipe, [pipe])
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_write(pipe) as file:
            file.write(b"new")
        assert reader.read() == b"new"
    assert pipe.is_fifo()


@posix
def test_a_redirected_descriptor_is_added_to_and_not_replaced(old):
    with old.open("ab") as log, atomic_write(f"/dev/fd/{log.fileno()}") as file:
        file.write(b" new")
    assert old.read_text() == "old new"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing/x", "does not exist"),
        ("model/x", "does not exist"),
        ("new/", "is a folder"),
        (".", "is a folder"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused(old, name, cause):
    with pytest.raises(LexloomError, match=cause):
        check_output(f"{old.parent}/{name}")


@pytest.mark.parametrize("locked", ["file", "folder"])
def test_a_path_without_permission_is_refused(old, monkeypatch, locked):
    # Real permissions do not bind root, as which containers run tests.
    denied = old if locked == "file" else old.parent
    monkeypatch.setattr(os, "access", lambda path, mode: not denied.samefile(path))
    with pytest.raises(LexloomError, match="no permission"):
        check_output(old)


@posix
def test_an_input_is_recognised_under_any_name(tmp_path):
    data = write(tmp_path / "data/pos/1.txt", "x")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for output in (data, tmp_path / "soft", tmp_path / "hard", tmp_path / "data/../soft"):
        for source in (data, tmp_path / "data"):
            with pytest.raises(LexloomError, match="would overwrite the input"):
                check_output(output, [tmp_path / "missing", source])


def test_checking_a_good_path_changes_nothing(old):
    check_output(old, [write(old.with_name("data"), "x")])
    check_output(old.with_name("new"), [old.parent])
    assert sorted(path.name for path in old.parent.iterdir()) == ["data", "model"]
