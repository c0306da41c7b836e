"""The installed `hushgate` script, with stand-ins that note each program that it calls."""

import os
import subprocess

import pytest

from hushgate.install.machine import SITE
from hushgate.install.units import SERVICES, packaged

STAND_IN = """#!/bin/sh
[ "$1" != is-active ] || case $2 in *-gate*) echo inactive; exit 3;; *) exec echo active;; esac
echo "${0##*/} $*" >> "${0%/*}/calls"
case $0 in */program | */runuser) exit 5;; esac
"""
RUNNING = "hushgate-console.service hushgate-sync.service"


@pytest.fixture
def wrapper(tmp_path):
    for name in ("program", "runuser", "systemctl", "systemd-creds", "chown"):
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)
    text = packaged("hushgate", program="program", state="/state", services=" ".join(SERVICES))
    for real in (SITE, "/usr/sbin", "/run/hushgate-key"):
        text = text.replace(real, str(tmp_path) + "/key" * ("key" in real))

    def call(words, *, has_credential):
        if has_credential:
            (tmp_path / "site.cred").touch()
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        done = subprocess.run(["sh", "-c", text, "hushgate", *words.split()], env=environment)
        assert done.returncode == 5
        assert not list(tmp_path.glob("key.*"))
        return (tmp_path / "calls").read_text().splitlines()

    return call


@pytest.mark.parametrize(
    ("words", "has_credential", "programs"),
    [
        ("list", False, "runuser"),
        ("list", True, "systemd-creds chown runuser"),
        ("enroll key seal systemd", False, "runuser"),
        ("key seal state", True, "systemd-creds chown runuser"),
        ("key rotate --help", False, "runuser"),
        ("key seal systemd --with-key host", False, "program chown"),
        ("key recover --with-key host systemd", True, "program chown"),
    ],
)
def test_only_sealing_with_systemd_stays_root(wrapper, words, has_credential, programs):
    calls = wrapper(words, has_credential=has_credential)
    assert [call.split()[0] for call in calls] == programs.split()


@pytest.mark.parametrize("has_credential", [False, True])
def test_what_ran_is_stopped_for_a_rotation_and_started_even_if_it_fails(wrapper, has_credential):
    stop, rotate, *_, start = wrapper("key rotate", has_credential=has_credential)
    assert (stop, start) == (f"systemctl stop {RUNNING}", f"systemctl start --no-block {RUNNING}")
    assert rotate.startswith("program" if has_credential else "runuser")
