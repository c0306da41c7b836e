"""A kiosk and its gates, with synthetic codes in place of samples."""

import io
import shutil

import numpy as np
import tomlkit

from hushgate import Site
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.records.people import Consent
from hushgate.support.clock import SYSTEM_CLOCK
from hushgate.sync import gate_end, kiosk_end
from tests.support import ShiftedClock, code

PASSPHRASE = "correct horse battery staple"


def set_tables(site, **tables):
    path = site.folder / "site.toml"
    path.write_text(tomlkit.dumps(tomlkit.parse(path.read_text()).unwrap() | tables))
    site.device.config.refresh()


def enrol(site, name, number=0, replace=False):
    """Quicker than a real finger: twenty synthetic minutiae, which `number` decides."""
    matcher = site.matcher()
    draft = PendingCredential(matcher, None, matcher.hasher.anchor(_rows(number)), [])
    consent = Consent(SYSTEM_CLOCK.whole_seconds())
    return commit_credentials(
        site.store, name, [draft], consent, replace=replace, allow_similar=True
    )


def recognised(site, number):
    return [site.store.person(one).name for one in site.matcher().best_candidates([_rows(number)])]


def _rows(number):
    return np.vstack([code(20 * number + row) for row in range(20)])


def names(site):
    return [listing.person.name for listing in site.list()]


def pair(kiosk, door, stick, sync=True):
    stick.mkdir(exist_ok=True)
    kiosk.invite(door, stick)
    folder = stick.parent / f"gate-{door}"
    kiosk.pair(stick, Site.join(folder, stick).code)
    gate = Site(folder, clock=ShiftedClock())
    gate.confirm_pairing(kiosk.confirmation_code(door))
    if sync:
        assert all(gate.sync(stick))
        confirm(kiosk, gate)
    return gate


def update_for(kiosk, gate):
    file = io.BytesIO()
    kiosk_end.write_update(kiosk.device, gate.link.door, file)
    return file.getvalue()


def apply(gate, update):
    return gate_end.apply_update(gate.device, io.BytesIO(update))


def receipt_of(gate):
    file = io.BytesIO()
    gate_end.write_receipt(gate.device, file)
    return file


def confirm(kiosk, gate):
    return kiosk_end.read_receipt(kiosk.device, receipt_of(gate))[0]


def round_trip(kiosk, gate):
    transfer = apply(gate, update_for(kiosk, gate))
    confirm(kiosk, gate)
    return transfer


def put_back(site, copy):
    """As from a disk image."""
    site.close()
    shutil.rmtree(site.folder)
    return Site(shutil.copytree(copy, site.folder))
