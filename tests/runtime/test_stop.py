"""A stop ends the process, whatever it is waiting for."""

import subprocess
import sys

STUCK = """
import signal, threading
from streamer.cli import run

def never_closes():
    threading.Event().wait()

run._LONGEST_STOP_S = 0.1
stop = run._stop_on_signal()
signal.raise_signal(signal.SIGTERM)
stop.wait()
never_closes()
"""


def test_a_stop_that_hangs_is_cut_short_and_shows_where():
    done = subprocess.run([sys.executable, "-c", STUCK], capture_output=True, timeout=120)
    assert done.returncode == 1
    assert b"in never_closes" in done.stderr
