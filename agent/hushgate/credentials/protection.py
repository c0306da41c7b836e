"""How an enrolment is protected, and where a person's protection would be weak."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import nacl.utils

from hushgate.credentials import badges
from hushgate.credentials.claims import SALT_BYTES, Secret
from hushgate.credentials.keypad_codes import check_new_digits
from hushgate.errors import UsageError
from hushgate.login import shares
from hushgate.rcph import Scheme
from hushgate.records.modes import MODES, Factor, Mode, plain_mode
from hushgate.records.people import Credential, Person

# Weakest first.
FACTORS = (None, Factor.CARD, Factor.FACE, Factor.PIN, Factor.BADGE)
WORDS = {Factor.FACE: "second factor", Factor.PIN: "PIN"}


@dataclass(frozen=True)
class Protection:
    secret: Secret | None = None
    login_secret: bytes | None = field(default=None, repr=False)
    salt: bytes = field(default_factory=lambda: nacl.utils.random(SALT_BYTES))

    def secret_for(self, modality: str, scheme: Scheme) -> Secret:
        if self.secret and self.secret.mode.is_for(modality):
            return self.secret
        return Secret(plain_mode(can_search=scheme.most_indexed > 0))


def choose_protection(
    given: dict[Factor, bool], pin: str | None, *, login: bool, mode: str | None = None
) -> Protection:
    """With no `mode`, the first one in MODES that takes the given factor is used."""
    factor = next((factor for factor, is_given in given.items() if is_given), None)
    if sum(given.values()) > 1:
        raise UsageError("bad_options", "Choose one of a badge, a PIN, a card and a face.")
    fitting = [one for one in MODES.values() if one.factor is factor and mode in (None, one.name)]
    if not fitting:
        problem = f"There is no mode {mode!r} that takes {factor or 'no factor'}."
        raise UsageError("bad_options", problem, f"The modes are {', '.join(MODES)}.")
    chosen = fitting[0]
    if login and not chosen.survives_theft:
        problem = "Without a badge, a thief with the store and its key could log in."
        raise UsageError("bad_options", problem, "Give them a badge too.")
    if chosen.is_searchable:
        return Protection()
    value = nacl.utils.random(badges.SECRET_BYTES) if factor is Factor.BADGE else b""
    if pin is not None:
        check_new_digits(pin)
        value = pin.encode()
    return Protection(Secret(chosen, value), shares.new_secret() if login else None)


def strength(mode: Mode) -> int:
    return FACTORS.index(mode.factor)


def lost_mode(replaced: Iterable[Credential], new: Mode) -> Mode | None:
    """Return the strongest of the replaced modes, if the new one is weaker."""
    best = max((one.protection for one in replaced), key=strength, default=new)
    return best if strength(best) > strength(new) else None


def unprotected(person: Person, held: dict[int, Credential]) -> dict[int, Credential]:
    """Return the credentials that let in, with no factor, someone who has one for the others."""
    if not any(one.protection.factor for one in held.values()):
        return {}
    return {
        id_: one
        for id_, one in held.items()
        # A face that only chooses a finger admits nobody.
        if not one.protection.factor and not (person.needs_finger and one.modality == Factor.FACE)
    }


def factor_in_words(mode: Mode) -> str:
    return WORDS.get(mode.factor, mode.factor) if mode.factor else mode.name
