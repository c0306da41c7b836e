import subprocess
import sys

import pytest

# The command line, which reports its state at the moment when it would read the key.
WATCHED = """
import ctypes, resource, sys
from hushgate.device import context
from hushgate.cli import main
PR_GET_DUMPABLE = 3
def report(*_):
    print(resource.getrlimit(resource.RLIMIT_CORE), ctypes.CDLL(None).prctl(PR_GET_DUMPABLE))
    sys.exit()
context.read_key = report
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs prctl")
@pytest.mark.parametrize("words", ["gate", "console", "verify camera:0", "list"])
def test_a_command_turns_off_core_dumps_before_it_reads_the_key(finger_site, words):
    command = [sys.executable, "-c", WATCHED, "--site", finger_site.folder, *words.split()]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "(0, 0) 0\n"
