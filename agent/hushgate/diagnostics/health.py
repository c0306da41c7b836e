"""The one list of what is wrong now. It is quick, and uses no network.

`doctor`, the console's banner, `GET health`, `GET metrics` and the alarms all read it.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache

from hushgate.backup.nightly import read_record
from hushgate.config.gate import DEFAULT_OFFLINE_HOURS
from hushgate.device.configuration import ON_LAST_GOOD
from hushgate.device.context import DeviceContext
from hushgate.device.problems import Alarm, Problem, clock_problems, disk_problems, rule_problems
from hushgate.diagnostics.roll_call import FRESH, has_own_door, is_networked
from hushgate.door_control.state import DoorReport, last_heard
from hushgate.errors import SiteError
from hushgate.policy.retention import MAX_GAP
from hushgate.policy.rules import ran_backwards
from hushgate.policy.timekeeping import MAX_SKEW
from hushgate.store.revocations import Revocation
from hushgate.sync.formats import mismatch_at_gate
from hushgate.sync.gates import PairedGate, paired_gates, upgrade_advice

# How long a gate has to confirm a change.
BY_BROKER = timedelta(minutes=5)
BY_STICK = timedelta(days=1)
# How old the last backup may be. The first lets one night fail.
NIGHTLY_BACKUP = timedelta(hours=50)
MANUAL_BACKUP = timedelta(days=30)
# With an alarm that starts so, a gate still lets people in. With any other it may not.
MILD_ALARMS = (
    *("clock_ahead", "clock_behind", "sync_overdue", "disk_nearly_full", "forced", "held_open"),
    *("broker_", "hook_", "password_in_clear", "commands_failed"),
)


@dataclass
class Health:
    """True only if nothing is wrong."""

    problems: list[Problem] = field(default_factory=list)
    # Those for which a gate or a driver records its own event, so that the watch must not.
    logged_elsewhere: set[Alarm] = field(default_factory=set)
    # False if a check could not run, so that an alarm which is not listed may still stand.
    is_complete: bool = True

    def __bool__(self) -> bool:
        return not self.problems


class _Records:
    """What several checks read. Each is read once, but a fault is raised in every check."""

    def __init__(self, device: DeviceContext) -> None:
        self.state, self.door_report = cache(device.state.read), cache(device.door_report)
        self.gates = cache(lambda: paired_gates(device.store))


def assess(device: DeviceContext, silent: Collection[str] | None = None) -> Health:
    """`silent` has the IDs of the gates that do not answer. By default, as last recorded."""
    health, records, raised = Health(), _Records(device), []
    with suppress(SiteError):
        raised = [Alarm(*one) for one in records.state().alarms]
        silent = records.state().silent_gates if silent is None else silent
    silent = silent or ()

    def run(check: Iterator[Problem], *, is_logged: bool = False) -> None:
        """A check is a generator, so its faults are raised here."""
        found: list[Problem] = []
        try:
            found.extend(check)
        except SiteError as error:
            found.append(Problem("records", error.reason, str(error), is_failure=True))
            health.is_complete = False
        known = {one.alarm for one in health.problems}
        found = [one for one in found if one.alarm not in known]
        health.problems += found
        if is_logged:
            health.logged_elsewhere.update(one.alarm for one in found)

    is_gate_watching = False
    with suppress(SiteError):
        is_answering = device.store.identity.id not in silent
        is_gate_watching = is_answering and records.door_report().is_running
    for check in (_settings, _store, _log, clock_problems, rule_problems):
        run(check(device), is_logged=is_gate_watching)
    run(disk_problems(device, raised), is_logged=is_gate_watching)
    run(_own_gate_down(device, records, silent))
    run(_gates_down(device, records, silent))
    run(_changes_unconfirmed(device, records))
    run(_versions(device, records))
    run(_upkeep(device, records))
    run(_outputs(records), is_logged=True)
    listed = {one.reason for one in health.problems if not one.door}
    run(_gate_alarms(device, records, listed), is_logged=True)
    return health


def unconfirmed_revocations(device: DeviceContext, gate: PairedGate) -> list[Revocation]:
    """Return the erasures and cancelled badges that this gate may not have heard of."""
    later = (one for _, one in device.store.revocations.filed_after(gate.confirmed))
    return [one for one in later if one.kind not in ("gate", "stolen gate")]


def _settings(device: DeviceContext) -> Iterator[Problem]:
    device.config.refresh()
    if mistake := device.config.mistake:
        detail = f"{mistake.problem} {ON_LAST_GOOD}"
        yield Problem("settings", mistake.reason, detail, is_failure=True)


def _store(device: DeviceContext) -> Iterator[Problem]:
    try:
        device.store.hashing_keys()
    except SiteError as error:
        yield Problem("records", error.reason, str(error), is_failure=True)


def _log(device: DeviceContext) -> Iterator[Problem]:
    try:
        device.events.probe()
    except SiteError as error:
        detail = f"{error.problem} A gate admits nobody while it cannot log. {error.hint}"
        yield Problem("log", error.reason, detail, is_failure=True)


def _own_gate_down(
    device: DeviceContext, records: _Records, silent: Collection[str]
) -> Iterator[Problem]:
    records.state()  # Without it, a kiosk that only enrols would seem to have lost its gate.
    if has_own_door(device):
        is_silent = device.store.identity.id in silent
        yield from _down(device.config.settings.door.name, records.door_report(), is_silent)


def _gates_down(
    device: DeviceContext, records: _Records, silent: Collection[str]
) -> Iterator[Problem]:
    now = device.clock.now()
    for gate in records.gates():
        heard = last_heard(device.store, gate.door, gate.keys.id)
        if heard and is_networked(device, gate):
            is_silent = gate.keys.id in silent or now - heard.time >= FRESH
            yield from _down(gate.door, heard.report, is_silent)
        elif heard and heard.report.has_died:  # One that was only stopped may have started since.
            yield from _down(gate.door, heard.report, is_silent=False)
        hours = heard.report.offline_hours if heard else DEFAULT_OFFLINE_HOURS
        if hours and (away := now - (gate.last_contact or gate.paired)) > timedelta(
            hours=hours / 2
        ):
            detail = (
                f"{gate.door} has not synced for {away / timedelta(hours=1):,.0f} hours, and "
                f"admits nobody after {hours:,g}. Run `hushgate sync` here and there."
            )
            yield Problem("gates", "gate_cut_off", detail, door=gate.door)


def _down(door: str, report: DoorReport, is_silent: bool) -> Iterator[Problem]:
    if report.has_died:
        words = "has died. Start it, and see its journal for the cause"
    elif is_silent:
        words = "does not answer. Check its power, its service, the network and the broker"
    elif not report.is_running:
        words = "is not running. Start its service, or `hushgate gate`"
    else:
        return
    detail = f"The gate of {door} {words}."
    yield Problem("gates", "gate_down", detail, report.has_died or is_silent, door)


def _changes_unconfirmed(device: DeviceContext, records: _Records) -> Iterator[Problem]:
    now, behind = device.clock.now(), records.state().behind
    for gate in records.gates():
        due = now - (BY_BROKER if is_networked(device, gate) else BY_STICK)
        advice = "Run `hushgate sync` here, at that gate, and here again."
        pending = unconfirmed_revocations(device, gate)
        held, since = behind.get(gate.keys.id, (None, now))
        if any(max(one.time, gate.paired) < due for one in pending):
            detail = f"{gate.door} may still admit someone whose access was revoked. {advice}"
            yield Problem("gates", "revocation_unconfirmed", detail, door=gate.door)
        elif held == gate.confirmed and since < due:
            detail = f"{gate.door} lacks changes, which may include a suspension. {advice}"
            yield Problem("gates", "gate_behind", detail, door=gate.door)


def _versions(device: DeviceContext, records: _Records) -> Iterator[Problem]:
    if (link := device.config.link) and (mismatch := mismatch_at_gate(link.held)):
        yield Problem("pairing", mismatch.reason, str(mismatch))
    for gate in records.gates():
        if mismatch := upgrade_advice(device.store, gate):
            yield Problem("gates", mismatch.reason, str(mismatch), door=gate.door)


def _upkeep(device: DeviceContext, records: _Records) -> Iterator[Problem]:
    """A kiosk that has never had anyone has nothing to back up or to erase."""
    if device.config.link or not device.store.counter("last person"):
        return
    now, state = device.clock.now(), records.state()
    backed_up, purged = (
        one or _first_logged(device) for one in (state.last_backup, state.last_purge)
    )
    is_nightly = read_record(device.store).backup_passphrase is not None
    if (age := now - backed_up) > (NIGHTLY_BACKUP if is_nightly else MANUAL_BACKUP):
        advice = "See the journal of hushgate-backup." if is_nightly else "Run `hushgate backup`."
        yield Problem("backup", "backup_overdue", f"None was made for {age.days} days. {advice}")
    if (age := now - purged) > MAX_GAP:
        detail = f"None has run for {age.days} days. Run `hushgate purge` daily, to erase leavers."
        yield Problem("purge", "purge_overdue", detail)
    if ran_backwards(now, max(backed_up, purged)):
        detail = "It is earlier than this site's last backup or purge. Set it, and make both again."
        yield Problem("clock", "clock_backwards", detail)


def _outputs(records: _Records) -> Iterator[Problem]:
    for reason in sorted(records.state().output_faults):
        detail = (
            f"This kiosk's alarms may not be heard: its broker or hook last gave `{reason}`. "
            "Check [door.mqtt] and [door.hook]. `hushgate sync` explains a broker's fault."
        )
        yield Problem("alarms", reason, detail)


def _first_logged(device: DeviceContext) -> datetime:
    for event in device.events.read(own=True):
        return event.time
    return device.clock.now()


def _gate_alarms(
    device: DeviceContext, records: _Records, listed: Collection[str]
) -> Iterator[Problem]:
    """`listed` are the reasons that were found at this machine, where its gate finds them too."""
    own = [one for one in records.door_report().alarms if one not in listed]
    by_door = [(device.config.settings.door.name, own)]
    for gate in records.gates():
        heard = last_heard(device.store, gate.door, gate.keys.id)
        reasons = list(heard.report.alarms) if heard else []
        if gate.fault and gate.fault.startswith("log_"):
            reasons.append(gate.fault)
        if gate.lead_seconds > MAX_SKEW.total_seconds():
            reasons.append("clock_ahead")
        by_door.append((gate.door, reasons))
    for door, reasons in by_door:
        for reason in dict.fromkeys(reasons):
            detail = f"The gate of {door} reports `{reason}`."
            yield Problem("gates", reason, detail, not reason.startswith(MILD_ALARMS), door)
