"""Invitations and answers. Each is signed by the key that it names, so anyone can sign one."""

import base64
from contextlib import suppress
from pathlib import Path
from random import Random

import msgspec

from benchmarks.fuzz.harness import Case, Fault
from benchmarks.fuzz.mutate import mutate_bytes, mutate_encoded
from benchmarks.fuzz.sites import copy_of, emptied, make_sites, must_work
from hushgate import HushgateError, Site
from hushgate.crypto.identity import PrivateKeys, Signed
from hushgate.sync.pairing import ANSWER_LABEL, INVITATION_LABEL

# No key can be agreed with these points of Curve25519.
SMALL_ORDER = [number.to_bytes(32, "little") for number in (0, 1, 2**255 - 20, 2**255 - 19)]


def pairing(folder: Path) -> Case:
    kiosk_folder, _ = make_sites(folder)
    stick = emptied(folder / "stick")
    with Site(kiosk_folder) as kiosk:
        invitation = kiosk.invite("back", stick).read_bytes()
        Site.join(folder / "back", stick)
    with Site(folder / "back") as gate:
        answer = next(stick.glob("*.answer")).read_bytes()
    inviter, answerer = kiosk.store.identity, gate.store.identity

    def join(random: Random) -> bool:
        content, is_forged = _mutated(random, invitation, inviter, INVITATION_LABEL)
        (emptied(stick) / "back.invitation").write_bytes(content)
        Site.join(emptied(folder / "new"), stick)
        if is_forged:
            raise Fault("accepted an invitation that was changed after signing")
        with must_work("the gate"), Site(folder / "new") as gate:
            gate.sync(stick)
        return True

    def accept(random: Random) -> bool:
        content, is_forged = _mutated(random, answer, answerer, ANSWER_LABEL)
        (emptied(stick) / "back.answer").write_bytes(content)
        with copy_of(kiosk_folder) as kiosk:
            code = kiosk.candidates(stick)[0].code
            if is_forged:
                raise Fault("accepted an answer that was changed after signing")
            is_paired = False
            with suppress(HushgateError):
                is_paired = bool(kiosk.pair(stick, code))
            with must_work("the kiosk"):
                kiosk.sync(stick)
        return is_paired

    return lambda random: random.choice([join, accept])(random)


def _mutated(random: Random, whole: bytes, signer: PrivateKeys, label: str) -> tuple[bytes, bool]:
    """And whether it must be refused."""
    signed = msgspec.json.decode(whole, type=Signed)
    if (choice := random.random()) < 0.4:
        changed = random.choice([mutate_bytes, mutate_encoded])(random, whole)
        return changed, Signed(changed, b"").unchecked(Signed) != signed
    if choice < 0.45:
        keys = signer.public.exchange, random.choice(SMALL_ORDER)
        content = signed.content.replace(base64.b64encode(keys[0]), base64.b64encode(keys[1]))
    else:
        content = mutate_encoded(random, signed.content)
    return msgspec.json.encode(signer.sign(content, label)), False
