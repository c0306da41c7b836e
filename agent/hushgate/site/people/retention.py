"""What depends on trusting the clock: purging, and trusting it again."""

from datetime import datetime

from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError
from hushgate.policy.retention import has_jumped, is_due
from hushgate.records.people import Person

# Each rewrites some megabytes of the index, and a running gate waits while they reach the disk.
CREDENTIALS_PER_STEP = 4


def due_for_purge(device: DeviceContext, people: list[Person]) -> list[Person]:
    now, zone = device.clock.whole_seconds(), device.config.rules().zone
    return [one for one in people if is_due(one, device.config.settings.retention, now, zone)]


def purge(device: DeviceContext, *, dry_run: bool, clock_is_right: bool) -> list[Person]:
    store, now = device.store, device.clock.whole_seconds()
    if dry_run:
        return due_for_purge(device, store.people())
    people = store.people()
    # Not the gate's record of the time: that follows the clock wherever it jumps.
    first_enrolment = min((person.consent.time for person in people), default=now)
    trusted = device.state.read().last_purge or first_enrolment
    if has_jumped(now, trusted) and not clock_is_right:
        today, then = (one.astimezone(device.config.rules().zone) for one in (now, trusted))
        raise RefusedError(
            "clock_jumped",
            f"The clock says {today:%Y-%m-%d}; it was last trusted on {then:%Y-%m-%d}.",
            "Nobody was erased. If the clock is right, confirm that and purge again.",
        )
    ids, due = [one.id for one in due_for_purge(device, people)], []
    while ids:
        with device.changes.changing() as note:
            credentials = 0
            while ids and credentials < CREDENTIALS_PER_STEP:
                # Read again, since their access may have been renewed meanwhile.
                person = store.person_with_id(ids.pop(0))
                if person and due_for_purge(device, [person]):
                    credentials += len(store.credential_ids(person.id))
                    store.erase_person(person, now)
                    note("purged", person.id)
                    due.append(person)
    with device.state.editing() as state:
        state.last_purge = now
    return due


def reset_clock(device: DeviceContext) -> datetime:
    with device.state.editing() as state:
        state.latest_time = now = device.clock.whole_seconds()
        state.failures = {id_: one for id_, one in state.failures.items() if one.last <= now}
    device.changes.record("clock_reset")
    return now
