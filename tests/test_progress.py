import sys

import pytest

from lexloom import progress
from lexloom.progress import ProgressDisplay


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    return now


@pytest.mark.parametrize(("shown", "expected"), [(True, "at 40\nat 80\nend\n"), (False, "")])
def test_a_log_gets_a_line_now_and_then(clock, capsys, shown, expected):
    with ProgressDisplay(shown) as display:
        for clock[0] in range(0, 100, 20):
            display.update(f"at {clock[0]}")
        display.say("end")
    assert capsys.readouterr() == ("", expected)


def test_a_terminal_gets_a_bar_with_the_status_as_typed(clock, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with ProgressDisplay() as display:
        clock[0] = 1
        display.update("[bold] 5 read", 0.5)
    assert "[bold] 5 read" in capsys.readouterr().err
