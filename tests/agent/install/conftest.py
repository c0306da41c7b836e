import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from hushgate.cli import main
from hushgate.install.machine import Machine
from tests.simulators.broker import system_program


@pytest.fixture
def tmp_path():
    """Not in /dev/shm, since setup takes every path under /dev for a device."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder).resolve()


@pytest.fixture
def machine(tmp_path):
    system_program("systemctl")
    return Machine(tmp_path / "root")


@pytest.fixture
def set_up(machine):
    """Runs `hushgate setup` under the scratch root, and checks its exit code."""

    def invoke(*words, exits=0, root=machine.root, **options):
        words = ["setup", "--root", *map(str, (root, *words))]
        result = CliRunner().invoke(main, words, catch_exceptions=False, **options)
        assert result.exit_code == exits, result.output
        return result.output

    return invoke
