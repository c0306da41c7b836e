"""`hushgate setup`, always under a scratch root."""

import queue
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from hushgate import RefusedError, Site
from hushgate.cli import setup as setup_command
from hushgate.cli.hints import WALK_UP_COST
from hushgate.config.site import editing_settings, read_settings
from hushgate.crypto.custody import read_key
from hushgate.install import steps
from hushgate.install.machine import STATE, WRAPPER
from hushgate.install.nightly_backup import back_up
from hushgate.install.units import RULES_FILE, UNIT_FOLDER
from tests import fleet
from tests.simulators.broker import HOST, Broker, system_program
from tests.simulators.tang import TangServer
from tests.simulators.tpm import SoftwareTpm
from tests.support import ShiftedClock, file_bytes, key_file

CAMERA = "/dev/v4l/by-id/usb-Cam-video-index0"
KEYBOARD = "/dev/input/by-id/usb-Cards-event-kbd"
GATE_UNIT = f"{UNIT_FOLDER}/hushgate-gate.service"
KIOSK_UNITS = {"hushgate-console.service", "hushgate-purge.timer", "hushgate-backup.timer"}


def put(machine, name, text=""):
    machine.path(name).parent.mkdir(parents=True, exist_ok=True)
    machine.path(name).write_text(text)


def plug_in_finger_reader(machine):
    put(machine, "/sys/bus/usb/devices/1-1/idVendor", "05ba\n")
    put(machine, "/sys/bus/usb/devices/1-1/idProduct", "000a\n")


def enabled(machine):
    return {path.name for path in machine.path(UNIT_FOLDER).glob("*.wants/*")}


def texts(machine):
    paths = [*machine.path("/etc").rglob("*"), machine.site / "site.toml"]
    return {path: path.read_text() for path in paths if path.is_file()}


def shown(what, output):
    return re.search(f"{what}: (.*)", output)[1]


@pytest.fixture
def relay(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", factory := MockFactory())
    factory.reset()
    monkeypatch.setattr(steps.time, "sleep", lambda seconds: None)
    return factory.pin(17)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(setup_command, "at_terminal", lambda: True)


def test_with_no_options_it_asks_nothing_and_enables_only_what_can_run(machine, set_up):
    assert "it needs a camera or reader" in set_up()
    assert enabled(machine) == KIOSK_UNITS
    assert machine.site.stat().st_mode & 0o777 == 0o700
    with Site(machine.site) as site:
        assert list(site.matchers()) == ["finger"]


def test_it_takes_the_only_sensor_and_never_a_keyboard(machine, set_up):
    plug_in_finger_reader(machine)
    put(machine, KEYBOARD)
    assert f"keypad:{KEYBOARD}" in set_up()
    assert read_settings(machine.site).gate.sources == ("fprint:uru4000",)
    assert "usb-Cards" not in machine.path(RULES_FILE).read_text()
    assert enabled(machine) == {"hushgate-gate.service", *KIOSK_UNITS}
    set_up("--source", f"keypad:{KEYBOARD}")
    rule = 'SYMLINK=="input/by-id/usb-Cards-event-kbd", GROUP="hushgate-io"'
    assert rule in machine.path(RULES_FILE).read_text()


def test_a_dry_run_changes_nothing_and_moves_no_relay(machine, set_up, relay):
    put(machine, CAMERA)
    before = set(machine.root.rglob("*"))
    output = set_up("--dry-run", "--relay-pin", 17, "--test-relay")
    assert "Would make the site ready for face" in output
    assert set(machine.root.rglob("*")) == before
    assert not any(change.state for change in relay.states)


def test_a_failed_download_lists_its_files_and_the_next_step(set_up):
    lines = set_up("--modality", "face", exits=4).splitlines()
    assert sum(line.startswith("    sha256 ") for line in lines) == 4
    assert lines[-1].startswith("Error: The download failed.")
    assert "`init`" not in lines[-1]


def test_a_second_run_changes_nothing_and_keeps_edits(machine, set_up):
    set_up("--source", "fprint:", "--relay-pin", 17, "--backup-dir", "/srv/copies")
    first = texts(machine)
    assert "Backup passphrase" not in set_up()
    assert texts(machine) == first
    settings, unit = machine.site / "site.toml", machine.path(GATE_UNIT)
    settings.write_text(first[settings].replace("pin = 17", "pulse_seconds = 5 # Mine.\npin = 17"))
    unit.write_text(edited := first[unit].replace("RestartSec=3", "RestartSec=9"))
    assert "was edited, so it is kept" in set_up("--relay-pin", 18, "--contact-pin", 24)
    assert unit.read_text() == edited
    assert machine.path(f"{GATE_UNIT}.new").read_text() == first[unit]
    assert "pulse_seconds = 5 # Mine.\npin = 18 # BCM" in settings.read_text()
    assert read_settings(machine.site).door.contact.pin == 24


def test_a_kiosk_that_gives_up_its_door_stays_without_it(machine, set_up):
    set_up("--source", "fprint:")
    set_up("--role", "kiosk")
    assert "is a kiosk. " in set_up()
    assert enabled(machine) == KIOSK_UNITS


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--role gate", "has to be paired"),
        ("--role gate --walk-up", "takes no walk up"),
        ("--join-code ABC", "needs the kiosk's broker"),
        ("--role kiosk --relay-pin 0", "takes no relay pin"),
        ("--relay-pin 17 --contact-pin 17", "are both 17"),
        ("--relay-pin 40", "door.relay.pin"),
        ("--test-relay", "no relay to test"),
        ("--timezone Mars/Base", "time zone"),
        ("--broker http://broker.example", "not a broker's address"),
        ("--broker mqtt://me:hunter2@broker.example", "list of processes"),
        ("--source /dev/video0", "not a camera"),
        ('--source keypad:/dev/input/a"b', "cannot name"),
        ("--backup-dir /srv/100%", "cannot name"),
        ("--backup-dir /var/lib/hushgate/copies", "lost with it"),
        ("--custody file --drive /media/key", "takes no drive"),
        ("--custody drive", "needs --drive"),
    ],
)
def test_a_mistake_is_refused_before_anything_changes(machine, set_up, words, message):
    output = set_up(*words.split(), exits=2)
    assert message in output
    assert "hunter2" not in output
    assert not machine.root.exists()


def test_sysusers_makes_the_user_with_the_groups_of_the_gates_unit(machine, set_up):
    set_up()
    subprocess.run([system_program("systemd-sysusers"), f"--root={machine.root}"], check=True)
    groups = re.findall(r"^([\w-]+):.*:hushgate$", machine.path("/etc/group").read_text(), re.M)
    wanted = re.search("SupplementaryGroups=(.*)", machine.path(GATE_UNIT).read_text())[1]
    assert sorted(groups) == sorted(wanted.split())


def test_the_questions_lead_to_a_tested_relay(machine, set_up, relay, terminal):
    plug_in_finger_reader(machine)
    answers = ["", "", "Europe/Dublin", "", "", "front", "", "99", "17", "n", "y", "y"]
    set_up(input="\n".join(answers) + "\n")
    settings = read_settings(machine.site)
    assert (settings.door.name, settings.door.relay.pin) == ("front", 17)
    assert (settings.gate.sources, settings.rules.timezone) == (
        ("fprint:uru4000",),
        "Europe/Dublin",
    )
    assert [change.state for change in relay.states] == [False, True, False]
    assert "?" not in set_up()


def test_a_relay_that_fails_its_test_leaves_the_gate_off(machine, set_up, relay, terminal):
    set_up("--no-input")
    output = set_up("--source", "fprint:", "--relay-pin", 17, "--test-relay", input="n\n", exits=4)
    assert "relay test failed" in output
    assert enabled(machine) == KIOSK_UNITS


def test_the_last_resort_is_a_key_file_that_units_and_wrapper_reach(machine, set_up, key_folder):
    set_up("--modality", "face", exits=4)
    assert "Recovery code" not in set_up()  # The run that failed showed it.
    assert list(machine.key_folder.iterdir()) == [key_file(machine.site)]
    assert read_key(machine.site).secret not in file_bytes(machine.root)
    assert not key_folder.exists()
    assert f"export XDG_STATE_HOME={STATE}\n" in machine.path(WRAPPER).read_text()
    assert f"ReadWritePaths=-{STATE}\n" in machine.path(f"{GATE_UNIT}.d/custody.conf").read_text()


@pytest.mark.parametrize("custody", ["state", "file"])
def test_a_site_from_init_keeps_a_plain_key_and_gets_a_key_file_in_reach(machine, set_up, custody):
    with Site.init(machine.site, modality="finger") as site:
        site.seal_key(custody)
    assert ("Recovery code" in set_up()) == (custody == "state")
    assert Site.custody_of(machine.site).kind == custody
    assert custody == "file" or key_file(machine.site).parent == machine.key_folder


def test_walk_up_is_allowed_on_request_and_its_cost_said_once(machine, set_up):
    said = set_up()
    assert "a badge" in said and WALK_UP_COST not in said
    assert not read_settings(machine.site).walk_up
    assert set_up("--walk-up").count(WALK_UP_COST) == 1
    assert WALK_UP_COST not in set_up()
    assert read_settings(machine.site).walk_up


def test_a_tpm_comes_before_systemd_and_is_sealed_to_once(machine, set_up):
    put(machine, "/run/systemd/system/x")
    assert "custody `state`" in set_up("--dry-run")
    put(machine, "/usr/bin/systemd-creds")
    assert "custody `systemd`" in set_up("--dry-run")
    put(machine, "/usr/bin/tpm2_create")
    with SoftwareTpm() as tpm:
        machine.path("/dev").mkdir()
        machine.path("/dev/tpmrm0").symlink_to(tpm.device)
        machine.path("/dev/tpmrm0.ctrl").symlink_to(f"{tpm.device}.ctrl")
        code = shown("Recovery code", set_up())
        assert "Recovery code" not in set_up()
    assert Site.custody_of(machine.site).kind == "tpm"
    assert "DeviceAllow=/dev/tpmrm0" in machine.path(f"{GATE_UNIT}.d/custody.conf").read_text()
    Site(machine.site, recovery_code=code).close()


def test_systemd_custody_keeps_its_secret_under_the_root(machine, set_up):
    system_program("systemd-creds")
    set_up("--custody", "systemd")
    assert machine.path("/var/lib/systemd/credential.secret").exists()
    assert "LoadCredentialEnc" in machine.path(f"{GATE_UNIT}.d/custody.conf").read_text()


def test_the_units_follow_a_key_that_was_moved_and_it_is_not_sealed_twice(machine, set_up, drive):
    set_up()
    with Site(machine.site) as site:
        site.seal_key("drive", drive=drive)
    assert "Recovery code" not in set_up("--drive", drive)
    assert ".mount" in machine.path(f"{GATE_UNIT}.d/custody.conf").read_text()


def test_backups_open_with_the_passphrase_that_no_file_shows(machine, set_up, run):
    leaked = shown("Backup passphrase", set_up())
    passphrase = shown("Backup passphrase", run("key", "rotate", site=machine.site).stdout)
    folder, clock = machine.path("/var/backups/hushgate"), ShiftedClock()
    with Site(machine.site, clock=clock) as site:
        fleet.enrol(site, "Ana", 1)
        old = [folder / f"nightly-{clock.now().date() - timedelta(n)}.backup" for n in range(2, 10)]
        for path in (*old, folder / "mine.backup"):
            path.touch()
        made = back_up(site, folder)
    assert [path.exists() for path in old] == [True] * 6 + [False] * 2
    assert (folder / "mine.backup").exists()
    assert passphrase.encode() not in file_bytes(machine.root)
    with pytest.raises(RefusedError, match="passphrase is wrong"):
        Site.restore(made.file, "thief", leaked)
    assert Site.restore(made.file, "restored", passphrase).people == 1
    assert shown("Backup passphrase", set_up("--new-backup-passphrase")) != passphrase


def test_one_command_pairs_a_gate_and_can_be_repeated(machine, set_up, kiosk, tmp_path):
    codes, stop = queue.Queue(), threading.Event()
    with Broker(tmp_path) as broker, ThreadPoolExecutor() as pool:
        fleet.set_tables(kiosk, door={"mqtt": {"host": HOST, "port": broker.port}})
        show = lambda door, code: codes.put(code)  # noqa: E731
        pool.submit(kiosk.pair_over_mqtt, ["back"], show_code=show, stop=stop)
        try:
            words = ["--broker", f"{HOST}:{broker.port}", "--join-code", codes.get(timeout=10)]
            assert "the gate of back" in set_up(*words, "--source", "fprint:", "--relay-pin", 17)
        finally:
            stop.set()
    assert "already paired" in set_up(*words)
    assert key_file(machine.site).parent == machine.key_folder
    assert "# The broker" in (machine.site / "site.toml").read_text()
    assert enabled(machine) == {"hushgate-gate.service", "hushgate-sync.service"}
    with Site(machine.site) as gate:
        assert fleet.round_trip(kiosk, gate)
        assert fleet.names(gate) == ["Ana", "Bo"]
    assert "already a paired gate" in set_up("--role", "kiosk", exits=5)


def test_a_gate_that_joins_by_stick_waits_for_the_kiosks_code(machine, set_up, kiosk, stick):
    kiosk.invite("back", stick)
    assert kiosk.pair(stick, shown("Pairing code for back", set_up("--join-from", stick)))
    assert "keeps its pairing" in set_up("--join-from", stick)
    with Site(machine.site) as gate:
        assert gate.link.must_confirm


def test_it_says_how_to_reach_the_console_and_turns_the_screen_on_and_off(set_up, machine):
    said = set_up("--role", "both", "--source", "fprint:", "--screen")
    assert "operator add NAME --role admin" in said and "http://127.0.0.1:8471" in said
    assert "http://127.0.0.1:8471" in set_up()
    assert read_settings(machine.site).gate.screen.enabled
    assert "8471" not in set_up("--no-screen")
    assert not read_settings(machine.site).gate.screen.enabled
    assert "takes no screen" in set_up("--role", "kiosk", "--screen", exits=2)


@pytest.mark.outside
def test_setup_trusts_no_tang_server_unchecked(machine, set_up, terminal, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with TangServer(tmp_path / "tang") as tang:
        assert "--tang-thumbprint" in set_up("--no-input", "--tang-url", tang.url, exits=2)
        assert not machine.site.exists()
        set_up("--no-input")
        assert tang.thumbprint in set_up("--tang-url", tang.url, input="n\n", exits=5)
        assert Site.custody_of(machine.site).kind == "state"
        set_up("--tang-url", tang.url, input="y\n")
        assert Site.custody_of(machine.site).kind == "tang"
        assert "Recovery code" not in set_up("--no-input", "--tang-url", tang.url)


def test_a_broker_password_goes_in_clear_only_if_asked(machine, set_up, tmp_path):
    (password := tmp_path / "password").write_text("pw\n")
    broker = "--broker", "kiosk@broker.example", "--broker-password-file", password
    assert "--broker-password-in-clear" in set_up(*broker, exits=4)
    assert not machine.site.exists()
    set_up(*broker, "--broker-password-in-clear")
    assert read_settings(machine.site).door.mqtt.refusal is None
    set_up("--broker", "kiosk@other.example", exits=4)
    with editing_settings(machine.site) as document:  # As an earlier release left it.
        del document["door"]["mqtt"]["password_in_clear"]
    assert "broker.example is not used" in set_up()
    assert "is not used" not in set_up("--broker-password-in-clear")
