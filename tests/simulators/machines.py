"""Containers that boot systemd, on a network that only they share. This needs root."""

import os
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

PATIENCE = 120
PATH = "/usr/local/bin:/usr/sbin:/usr/bin"
# Every process and mount inside ends with the first process, however that ends.
ISOLATED = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


class NotAllowed(Exception):
    """This machine cannot run containers."""


def output(*command, **options):
    command = list(map(str, command))
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def require(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise NotAllowed(f"`{command[0]}` says: {done.stderr.strip()}")


def wait_for(what, look):
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.3)
    return seen


@contextmanager
def own_cgroup():
    """Yield the name of a new cgroup below this process's, and remove all of it afterwards."""
    mounted = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.M)
    present = re.search("^0::/(.*)", Path("/proc/self/cgroup").read_text(), re.M)
    if not (mounted and present):
        raise NotAllowed("it has no cgroup2 hierarchy")
    name = Path(present[1], f"hushgate-check-{os.getpid()}")
    require("mkdir", folder := mounted[1] / name)
    try:
        yield name
    finally:
        events = folder / "cgroup.events"
        wait_for("the containers to end", lambda: "populated 0" in events.read_text())
        for group, _, _ in os.walk(folder, topdown=False):
            os.rmdir(group)


class Network:
    """Makes machines from one image. Use it only within `ISOLATED`."""

    def __init__(self, image, scratch, cgroup):
        require("mount", "-t", "tmpfs", "tmpfs", "/run")
        require("mount", "-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")  # Hides any version 1.
        require("mount", "-t", "cgroup2", "cgroup2", "/sys/fs/cgroup")
        self.image, self.scratch, self.machines = image, scratch, []
        self.cgroup = "/sys/fs/cgroup" / cgroup

    def add(self, name):
        upper, work, root = (self.scratch / name / part for part in ("upper", "work", "root"))
        for folder in (upper, work, root):
            folder.mkdir(parents=True)
        layers = f"lowerdir={self.image},upperdir={upper},workdir={work}"
        machine, mount = Machine(self, name, root), ("mount", "-t", "overlay", "-o", layers)
        if self.machines:
            output(*mount, "overlay", root)
        else:  # Once one container has run, any failure is a fault and no reason to skip.
            require(*mount, "overlay", root)
            require(*machine.nspawn("--private-network", "true"))
        self.machines.append(machine)
        return machine


class Machine:
    """The first machine holds the network, so it must stay on."""

    def __init__(self, network, name, root):
        self.network, self.name, self.root = network, name, root
        self.process, self.init, self._boots = None, None, 0
        self._console = root.parent / "console.log"

    def path(self, absolute):
        return self.root / absolute.lstrip("/")

    def nspawn(self, *options):
        self._boots += 1
        (group := self.network.cgroup / f"{self.name}-{self._boots}").mkdir()
        command = ["sh", "-c", 'echo 0 > "$0" && exec "$@"', group / "cgroup.procs"]
        command += ["env", "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1", "systemd-nspawn", "--quiet"]
        command += ["--register=no", "--keep-unit", "--resolv-conf=off", "--link-journal=no"]
        return [*command, f"--directory={self.root}", f"--machine={self.name}", *options]

    def boot(self):
        first = self.network.machines[0]
        joins = f"--network-namespace-path=/proc/{first.init}/ns/net"
        link = "--private-network" if self is first else joins
        with self._console.open("w") as console:
            command = self.nspawn("--boot", "--console=passive", link)
            self.process = subprocess.Popen(command, stdout=console, stderr=console)
        self.init = wait_for(f"{self.name} to start systemd", self._find_init)
        wait_for(f"{self.name} to boot", lambda: self.is_active("basic.target"))
        return self

    def power_off(self):
        self.process.terminate()  # systemd-nspawn passes it on as an orderly shutdown.
        self.process.wait(PATIENCE)
        self.init = None

    def start(self, command):
        """Start a shell command as root, with both of its outputs in one pipe."""
        enter = ["nsenter", f"--target={self.init}", "--all", "--root", "--wd"]
        clean = ["env", "-i", f"PATH={PATH}", "HOME=/root", "LANG=C.UTF-8"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([*enter, *clean, "sh", "-ec", command], text=True, **pipes)

    def run(self, command, given="", exits=0):
        """Return what the command printed. With `exits=None`, any status will do."""
        process = self.start(command)
        said = process.communicate(given, timeout=PATIENCE)[0]
        assert exits in (None, code := process.returncode), f"`{command}` gave {code}:\n{said}"
        return said

    def is_active(self, *units):
        states = self.run(f"systemctl is-active {' '.join(units)}", exits=None).split()
        return states == ["active"] * len(units)

    def show(self, unit, name):
        return self.run(f"systemctl show --value --property={name} {unit}").strip()

    def journal(self, unit):
        return self.run(f"journalctl --boot --quiet --output=cat --unit='{unit}'", exits=None)

    def _find_init(self):
        assert self.process.poll() is None, self._console.read_text()
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                text = status.read_text()
                if text.startswith("Name:\tsystemd\n") and f"PPid:\t{self.process.pid}\n" in text:
                    return status.parent.name
        return None
