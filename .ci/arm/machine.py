"""A Raspberry Pi 4 with Debian 12, as far as one process under QEMU can tell."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.requirements import Requirement

CHECKOUT = Path(__file__).resolve().parents[2]
PYTHON, GLIBC_MINOR = "3.11", 36
EXTRAS = ("gpio", "mqtt", "osdp", "serial")
# QEMU's names.
PI_4, PI_5 = "cortex-a72", "cortex-a76"
TIMEOUT_SECONDS = 1800

# QEMU's Cortex-A72 has the optional crypto extensions, and no switch takes them away. It decides
# which instructions are legal, and which flags a process sees, by the register ID_AA64ISAR0.
# This x86 instruction stores that register's AES, PMULL, SHA1, SHA2 and CRC32 bits.
STORE_OF_FEATURES = re.compile(rb"(\x48\xc7[\x80-\x87].{4})\x20\x11\x01\x00", re.DOTALL)
ONLY_CRC32 = (0x10000).to_bytes(4, "little")

# onnxruntime reads this, and would otherwise get the x86 host's.
CORE = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""


class Machine:
    def __init__(self, folder: Path) -> None:
        self._apt, self._root = folder / "apt", folder / "root"
        self._libraries, self._emulator = folder / "libraries", folder / "qemu"
        project, built_for = (CHECKOUT / "pyproject.toml").read_text("utf-8"), folder / "built-for"
        if not built_for.exists() or built_for.read_text("utf-8") != project:
            if not (qemu := shutil.which("qemu-aarch64-static")):
                sys.exit("The emulator is missing. Run `apt-get install qemu-user-static`.")
            with ThreadPoolExecutor() as pool:
                for job in [pool.submit(self._unpack_debian), pool.submit(self._install_wheels)]:
                    job.result()
            self._copy_without_crypto(Path(qemu))
            built_for.write_text(project, "utf-8")
        # Compiling is slow under emulation, and the same Python's bytecode runs anywhere.
        sources = [self._root / f"usr/lib/python{PYTHON}", self._libraries, CHECKOUT / "agent"]
        compiler = [sys.executable, "-m", "compileall", "-qq", "-j0", "-x", "/tests?/"]
        subprocess.run([*compiler, *sources], check=False)

    def python(self, *arguments: str | Path, status: int = 0, processor: str = PI_4) -> str:
        """Return what it prints. Raises unless it ends with `status`, or minus a signal."""
        command = [self._emulator, "-cpu", processor, "-L", self._root]
        command += [self._root / f"usr/bin/python{PYTHON}", "-s", "-X", "faulthandler"]
        path = os.pathsep.join(map(str, (self._libraries, CHECKOUT / "agent", CHECKOUT)))
        done = subprocess.run(
            [*command, *arguments],
            env=os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        if done.returncode != status:
            raise AssertionError(f"It ended with {done.returncode}, not {status}:\n{done.stdout}")
        return done.stdout

    def _unpack_debian(self) -> None:
        """apt keeps this state apart from the host's, and installs nothing."""
        for name in ("lists/partial", "archives/partial"):
            (self._apt / name).mkdir(parents=True, exist_ok=True)
        (status := self._apt / "status").touch()
        options = {"Dir::State": self._apt, "Dir::State::status": status, "Dir::Cache": self._apt}
        options |= {"APT::Architecture": "arm64", "APT::Architectures": "arm64"}
        apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in options.items())]
        subprocess.run([*apt, "update"], check=True)
        download = [*apt, "install", "--download-only", "--no-install-recommends"]
        subprocess.run([*download, f"python{PYTHON}", "libstdc++6"], check=True)
        for package in self._apt.glob("archives/*.deb"):
            subprocess.run(["dpkg", "--extract", package, self._root], check=True)
        (self._root / "proc").mkdir(exist_ok=True)
        cores = "".join(map(CORE.format, range(os.cpu_count() or 1)))
        (self._root / "proc/cpuinfo").write_text(cores)

    def _install_wheels(self) -> None:
        project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
        extras = [project["optional-dependencies"][name] for name in EXTRAS]
        # pip would judge the markers by the host.
        target = {"platform_machine": "aarch64", "python_version": PYTHON}
        wanted = [
            text.partition(";")[0]
            for text in sum(extras, project["dependencies"])
            if (marker := Requirement(text).marker) is None or marker.evaluate(target)
        ]
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--upgrade"]
        command += [f"--target={self._libraries}", "--only-binary=:all:"]
        command += [f"--python-version={PYTHON}", "--platform=manylinux2014_aarch64"]
        command += [f"--platform=manylinux_2_{n}_aarch64" for n in range(17, GLIBC_MINOR + 1)]
        subprocess.run([*command, *wanted], check=True)

    def _copy_without_crypto(self, qemu: Path) -> None:
        program, count = STORE_OF_FEATURES.subn(
            lambda store: store[1] + ONLY_CRC32, qemu.read_bytes()
        )
        if not count:
            sys.exit("This build of QEMU sets its features in another way. Use Debian 12's.")
        self._emulator.write_bytes(program)
        self._emulator.chmod(0o755)
