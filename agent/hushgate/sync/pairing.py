"""Pairing: the kiosk invites, the gate answers, and the installer carries a code each way.

Invitations and answers are bytes, which a folder or the broker carries.
"""

import re
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec
import nacl.utils
from msgspec import Meta, Struct
from nacl.pwhash import argon2id

from hushgate.config.door import DoorName
from hushgate.config.site import NEW_GATE_SETTINGS, editing_settings
from hushgate.crypto import sodium
from hushgate.crypto.custody import Passphrase, read_key
from hushgate.crypto.identity import UNREADABLE, PublicKeys, Signed
from hushgate.crypto.receiving_keys import ReceivingKeys
from hushgate.device.context import DeviceContext
from hushgate.device.link import KioskLink, read_link, save_link
from hushgate.device.provisioning import make_key, open_or_create_store
from hushgate.device.rewriting import finish_swap
from hushgate.errors import RefusedError, SiteError, UsageError
from hushgate.events import EventLog
from hushgate.events.search import Filter
from hushgate.records.names import clean_name, name_key
from hushgate.store import Store
from hushgate.support.files import locked_folder, waiting_for
from hushgate.support.mqtt import topic_level
from hushgate.support.paths import SYNC_LOCK_FILE
from hushgate.sync import formats, gates
from hushgate.sync.messages import HEADER_LABEL

INVITATION_LABEL = "hushgate invitation"
ANSWER_LABEL = "hushgate answer"
DOCUMENT = "invitation "
INVITATION_LIFE = timedelta(hours=2)
CODE_DIGITS = 12
# This code is longer: it holds no nonce, so an attacker has unlimited time to match it.
STANDING_CODE_DIGITS = 16
# Whoever swaps a file on the way must search for a key with the same code, at this price a try.
CODE_PASSES, CODE_MEMORY = 2, 64 * 2**20


class SelfSigned(Struct, frozen=True):
    """It is signed by the keys that it names, which shows only that it is whole."""

    keys: PublicKeys


class Invitation(SelfSigned, frozen=True):
    door: DoorName
    nonce: bytes
    expires: Annotated[datetime, Meta(tz=True)]  # By the kiosk's clock.
    writer: int = 0  # The kiosk's format.


class Answer(SelfSigned, frozen=True):
    invitation: Signed
    # The public half of the gate's receiving keys. It is new at each try, so it is also a nonce.
    receiving: bytes
    writer: int = 0  # The gate's format.


@dataclass(frozen=True)
class Candidate:
    """A gate that has answered an invitation, and the code that both machines should show."""

    door: str
    id: str
    code: str
    # Only at the kiosk: what to type at the gate once the kiosk has accepted it.
    confirmation: str | None = None
    # Only at the gate, and only if its site is new.
    recovery_code: str | None = field(default=None, repr=False)


# At the kiosk


def invite(kiosk: DeviceContext, door: str) -> bytes:
    try:
        door = msgspec.convert(clean_name(door), DoorName)
    except msgspec.ValidationError:
        raise UsageError("bad_name", "A door's name has at most 64 characters.") from None
    own, expires = kiosk.store.identity, kiosk.clock.whole_seconds() + INVITATION_LIFE
    invitation = Invitation(own.public, door, nacl.utils.random(16), expires, formats.FORMAT)
    # A door has one open invitation, so that nobody can collect several to choose from.
    kiosk.store.documents.put(_document(door), invitation)
    return msgspec.json.encode(own.sign(invitation, INVITATION_LABEL))


def candidate_in(store: Store, content: bytes) -> Candidate:
    """Return the gate that wrote this answer, with both of its codes."""
    return _candidate(*_read_answer(store, content))


def accept(kiosk: DeviceContext, content: bytes) -> gates.PairedGate:
    """Pair the gate that wrote this answer. The caller has checked that it is the right one."""
    store, now = kiosk.store, kiosk.clock.whole_seconds()
    answer, invitation = _read_answer(store, content)
    keys, door = answer.keys, invitation.door
    groups = gates.door_groups(kiosk.config.rules(), door)
    with kiosk.changes.changing(must_log=False) as note:
        note("paired", subject=door)
        if store.revocations.covers(keys.id):
            hint = "Delete its site folder and start again, so that it makes a new key."
            raise RefusedError("unpaired", "That gate was unpaired.", hint)
        gate = gates.gate_at(store, door) or gates.gate_with_id(store, keys.id)
        if gate and (gate.keys, gate.door) != (keys, door):
            raise door_taken(gate)
        # The same answer may come again, if its first update could not be written.
        if not (gate and gate.receiving and gate.receiving.public == answer.receiving):
            _use_invitation(store, invitation, now)
        gate = gate or gates.PairedGate(keys, door, now, groups)
        gate.receiving = ReceivingKeys.at_kiosk(store.identity, answer.receiving)
        gate.format = formats.FORMAT
        gates.save_gate(store, gate)
    return gate


def door_taken(gate: gates.PairedGate) -> RefusedError:
    problem = f"A gate is already paired for {gate.door}."
    return RefusedError("door_taken", problem, "Unpair it first, or name another door.")


def _read_answer(store: Store, content: bytes) -> tuple[Answer, Invitation]:
    signed = _check_whole(content, ANSWER_LABEL)
    if (gate_format := formats.format_of(signed)) != formats.FORMAT:
        raise formats.cannot_pair(formats.FORMAT, gate_format)
    answer, own = signed.unchecked(Answer), store.identity.public
    if answer and (invitation := own.open(answer.invitation, INVITATION_LABEL, Invitation)):
        return answer, invitation
    raise _unreadable()


def _use_invitation(store: Store, invitation: Invitation, now: datetime) -> None:
    name = _document(invitation.door)
    if invitation not in store.documents.matching(name, Invitation) or now > invitation.expires:
        problem = "That invitation has been used or replaced, or is over two hours old."
        raise RefusedError("invitation_expired", problem, "Start again with a new one.")
    store.documents.delete(name)


def _document(door: str) -> str:
    return DOCUMENT + topic_level(name_key(door))


# At the gate


def read_invitation(content: bytes) -> tuple[Signed, Invitation]:
    signed = _check_whole(content, INVITATION_LABEL)
    if (kiosk_format := formats.format_of(signed)) != formats.FORMAT:
        raise formats.cannot_pair(kiosk_format, formats.FORMAT)
    if invitation := signed.unchecked(Invitation):
        return signed, invitation
    raise _unreadable()


def join(
    folder: Path, content: bytes, passphrase: Passphrase | None, show_code: Callable[[str], None]
) -> tuple[Candidate, bytes]:
    """Make `folder` a gate, and return its pairing code and its answer to this invitation."""
    signed, invitation = read_invitation(content)
    finish_swap(folder)
    recovery_code = make_key(folder, show_code)
    key = read_key(folder, passphrase)
    with locked_folder(folder), closing(open_or_create_store(folder, key)) as store:
        with store.transaction(write=True):
            link, own = _link_to(store, invitation), store.identity
            link.receiving = ReceivingKeys.at_gate(invitation.keys)
            answer = Answer(own.public, signed, link.receiving.public, formats.FORMAT)
            candidate = _candidate(answer, invitation)
            if not link.confirmed:
                link.confirmation = candidate.confirmation
            save_link(store, link)
        with editing_settings(folder, NEW_GATE_SETTINGS) as document:
            for name in ("encoders", "stranger_rate", "signer"):
                document.pop(name, None)
    signed_answer = msgspec.json.encode(own.sign(answer, ANSWER_LABEL))
    return replace(candidate, confirmation=None, recovery_code=recovery_code), signed_answer


def confirm(gate: DeviceContext, code: str) -> None:
    """Check the code that the kiosk showed on accepting this gate, or its standing code."""
    with waiting_for(gate.folder / SYNC_LOCK_FILE), gate.changes.changing(must_log=False) as note:
        if (link := read_link(gate.store)) is None:
            raise UsageError(
                "not_a_gate", "This site is not a paired gate.", "Do that at the gate."
            )
        if link.confirmed:
            return
        # A false kiosk could hand its gate over to the real one, and leave its own people there.
        if link.held and not link.kiosk.verify(link.held, HEADER_LABEL):
            problem = "This gate has had no update since its kiosk's key changed."
            raise RefusedError("not_synced", problem, "Sync it, and then confirm.")
        typed = as_shown(code)
        if typed != link.confirmation and typed != standing_code(link.kiosk, link.door):
            raise RefusedError(
                "wrong_code",
                "That is not the code. It is mistyped, or this gate has another kiosk.",
                "If the kiosk's key was rotated, sync first. Otherwise, if the code is as the "
                "kiosk showed it, delete this gate's folder and pair it again.",
            )
        link.confirmation, link.confirmed = None, True
        save_link(gate.store, link)
        note("pairing_confirmed", door=link.door)
    gate.config.refresh()


def is_confirmed(link: KioskLink, log: EventLog) -> bool:
    if link.confirmation is not None:
        return False
    if link.confirmed:
        return True
    with suppress(SiteError):  # The first release of format 2 recorded it only in the log.
        events = log.matching(Filter(kinds=["admin"]), own=True, verified=True)
        return any(event.reason == "pairing_confirmed" for event in events)
    return False


def _link_to(store: Store, invitation: Invitation) -> KioskLink:
    link = read_link(store)
    if link and (link.kiosk, link.door) == (invitation.keys, invitation.door):
        return link
    is_used = store.person_ids() or store.revocations.count() or gates.paired_gates(store)
    if is_used or (link and link.held) or invitation.keys == store.identity.public:
        raise RefusedError(
            "site_exists",
            "This site is a kiosk, or a gate for another door.",
            "Run this on the new gate, or choose an empty folder.",
        )
    return KioskLink(invitation.keys, invitation.door)


# At both


def standing_code(kiosk: PublicKeys, door: str) -> str:
    """Return a confirmation code that the kiosk can show at any time after pairing.

    It leaves out the gate's keys. An attacker who chose keys at both ends would find a match
    in the square root of the tries.
    """
    parts = kiosk.signing, kiosk.exchange, name_key(door).encode()
    seed = sodium.derive(b"", "hushgate standing code", *parts)
    return _as_code(_stretched(seed), STANDING_CODE_DIGITS)


def as_shown(code: str) -> str:
    """Return a typed code in groups of four."""
    return " ".join(re.findall(".{1,4}", re.sub(r"[\s-]", "", code)))


def _check_whole(content: bytes, label: str) -> Signed:
    with suppress(*UNREADABLE):
        signed = msgspec.json.decode(content, type=Signed)
        if (signer := signed.unchecked(SelfSigned)) and signer.keys.verify(signed, label):
            return signed
    raise _unreadable()


def _unreadable() -> RefusedError:
    problem = "The invitation or its answer is damaged, or is for another kiosk."
    return RefusedError("unreadable", problem, "Start again with a new invitation.")


def _candidate(answer: Answer, invitation: Invitation) -> Candidate:
    parts = answer.invitation.content, answer.keys.signing, answer.keys.exchange, answer.receiving
    secret = _stretched(sodium.derive(b"", "hushgate pairing code", *parts))
    confirmation = sodium.derive(secret, "hushgate pairing confirmation")
    return Candidate(invitation.door, answer.keys.id, _as_code(secret), _as_code(confirmation))


def _stretched(seed: bytes) -> bytes:
    return argon2id.kdf(16, seed, bytes(argon2id.SALTBYTES), CODE_PASSES, CODE_MEMORY)


def _as_code(secret: bytes, digits: int = CODE_DIGITS) -> str:
    return as_shown(f"{int.from_bytes(secret) % 10**digits:0{digits}}")
