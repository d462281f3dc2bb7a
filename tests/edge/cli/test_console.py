import subprocess
import sys

STOPPED_IN_A_FINALISER = """
import signal, time, weakref
from edge.cli.console import until_stopped
with until_stopped():
    weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
    time.sleep(20)
    print("not stopped")
"""


def test_a_stop_that_comes_while_an_old_gallery_is_freed_still_stops():
    result = subprocess.run([sys.executable, "-c", STOPPED_IN_A_FINALISER], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
