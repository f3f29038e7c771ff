import os
from contextlib import ExitStack

import pytest

from lexloom import LexloomError
from lexloom.storage import claims


@pytest.mark.skipif(os.name != "posix", reason="only there can an open file be unlinked")
@pytest.mark.parametrize("third_run", [False, True])
def test_a_lock_file_that_its_last_holder_unlinked_gives_no_lock(tmp_path, monkeypatch, third_run):
    out = tmp_path / "out"

    def overtaken(lock):
        monkeypatch.undo()
        others.close()
        if third_run:
            others.enter_context(claims.claimed(out))
        return claims._is_taken(lock)

    with ExitStack() as others:
        others.enter_context(claims.claimed(out))
        monkeypatch.setattr(claims, "_is_taken", overtaken)
        with pytest.raises(LexloomError, match="Another run"), claims.claimed(out):
            pass
        assert len(list(tmp_path.iterdir())) == third_run
    with claims.claimed(out):
        pass
    assert not list(tmp_path.iterdir())
