"""A child never inherits a lock that another thread of its parent held."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, threading, time
from numba.core import event
from threadpoolctl import OpenBLASController
from lexloom.runtime.blas import single_threaded_blas
from lexloom.runtime.kernel import kernel

inside = threading.Event()

def pause(*_, **__):
    if not inside.is_set():
        inside.set()
        time.sleep(0.5)

def clear(*_, clear=OpenBLASController.clear_controlling_thread, **options):
    with OpenBLASController._SHARED_STATE.lock:
        pause()
    clear(**options)

def limit_blas():
    OpenBLASController.clear_controlling_thread = clear
    with single_threaded_blas():
        inside.set()

class Pausing(event.Listener):
    on_start = on_end = pause

def compile_kernel():
    with event.install_listener("numba:compile", Pausing()):
        kernel(lambda: 1)()

threading.Thread(target={0}).start()
inside.wait()
if not os.fork():
    signal.alarm(30)
    {0}()
    os._exit(0)
print(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("call", ["limit_blas", "compile_kernel"])
def test_a_child_can_do_what_another_thread_was_doing_at_the_fork(call):
    assert subprocess.check_output([sys.executable, "-c", PROGRAM.format(call)], text=True) == "0\n"
