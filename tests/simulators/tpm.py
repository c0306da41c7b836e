"""A swtpm of the test's own, on a Unix socket."""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.simulators.broker import system_program


class SoftwareTpm:
    def __enter__(self):
        system_program("tpm2_unseal")
        self._program = system_program("swtpm")
        # Not under tmp_path: a socket's path has at most 107 bytes.
        self._folder = Path(tempfile.mkdtemp(prefix="tpm"))
        self.device = self._folder / "socket"
        self.start()
        return self

    def __exit__(self, *_):
        self.cut_power()
        shutil.rmtree(self._folder)

    def start(self, chip="first"):
        """Each `chip` has its own seeds, and keeps them between starts."""
        (state := self._folder / chip).mkdir(exist_ok=True)
        command = [self._program, "socket", "--tpm2", "--tpmstate", f"dir={state}"]
        command += ["--server", f"type=unixio,path={self.device}"]
        command += ["--ctrl", f"type=unixio,path={self.device}.ctrl"]
        command += ["--flags", "not-need-init,startup-clear"]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        for _ in range(500):
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(str(self.device)) == 0:
                    return
            time.sleep(0.02)
        self.cut_power()
        pytest.fail("swtpm did not start")

    def cut_power(self):
        self._process.kill()
        self._process.wait()
