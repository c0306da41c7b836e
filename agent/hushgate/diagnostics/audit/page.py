"""An audit as one HTML page, by what is stolen and by the three demands of ISO/IEC 24745."""

from collections.abc import Sequence
from itertools import pairwise
from math import log2, log10
from statistics import median_high

from hushgate.crypto.custody.passphrase import MEBIBYTES
from hushgate.diagnostics.audit.recovery import RECOVERED_SHARE
from hushgate.diagnostics.audit.stolen_key import KeyTheft
from hushgate.diagnostics.audit.stolen_store import ENOUGH_KNOWN, StoreTheft
from hushgate.diagnostics.audit.study import PIN_TRIALS, Audit, ModeFindings
from hushgate.diagnostics.plot import Axis, Curve, Plot
from hushgate.records.modes import MODES, Factor
from hushgate.support.templates import render

UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60))
MARK = " (extrapolated)"
NO_BADGE = "Must guess a 128-bit badge secret"
NO_HASHES = "None: this model's codes are so alike that other people's average is close enough"


def page(audit: Audit) -> str:
    return render(
        "diagnostics/audit/page.html",
        audit=audit,
        plot=_recovery_plot(audit),
        passphrase_mebibytes=MEBIBYTES,
        pin_trials=PIN_TRIALS,
        recovered_share=RECOVERED_SHARE,
        key_verdict=key_verdict,
        store_verdict=store_verdict,
        false_accept_costs=_false_accept_costs,
        recovery_costs=_recovery_costs,
        duration=_duration,
        hashes=_hashes,
    )


def key_verdict(thefts: Sequence[KeyTheft]) -> str:
    """Say what the attack on badge records showed. It shows nothing if a control failed."""
    if leaks := [one.case for one in thefts if not (one.is_control or one.is_at_chance)]:
        return f"FAULT: a thief with the store and its key beat chance: {'; '.join(leaks)}."
    if any(one.is_at_chance for one in thefts if one.is_control):
        return "The attack failed where it should work too, so it shows nothing of badge records."
    return (
        "Against badge records, a thief with the store, its key and each person's own sample is at "
        "chance, also after a second badge and a cancellation. With a live badge, or against "
        "records with no badge, the same attack works."
    )


def store_verdict(thefts: Sequence[StoreTheft]) -> str:
    """Say what the attack on a store without its key showed, and what it could not."""
    if not thefts:
        return (
            "This preset salts each record, so no two share digests, and the shared-digest "
            "regression does not apply."
        )
    plain, encrypted = thefts
    if encrypted.is_exposed:
        files = "FAULT: the format 3 store is not sound ciphertext. Treat it as format 1."
    else:
        files = "Without its key, the format 3 store shows no row and no repeated word."
    if not (plain.rebuilt and encrypted.rebuilt):
        return (
            f"{files} The shared-digest regression does not apply to fingers, whose minutiae have "
            "no common order. Format 1 still shows names, and which records are of one finger."
        )
    counts = (
        f"{files} Rebuilt codes passed for {plain.rebuilt.accepted} of {plain.targets} people "
        f"from format 1, and for {encrypted.rebuilt.accepted} from format 3."
    )
    if 2 * plain.rebuilt.accepted >= plain.targets:
        return counts
    if plain.known < ENOUGH_KNOWN:
        return (
            f"{counts} With {plain.known} known people there are too few to show the leak in "
            f"full: it takes up to about {ENOUGH_KNOWN}. This does not make format 1 safe."
        )
    return f"{counts} The attack mostly failed on format 1 too, so these counts show little."


def _false_accept_costs(audit: Audit, found: ModeFindings) -> list[str]:
    """Return the work to be taken for one target, and for anyone at the site."""
    samples, mark = 1 / found.false_accept.rate, MARK if found.false_accept.extrapolated else ""
    if MODES[found.mode].survives_theft:
        return [f"{NO_BADGE}; with the badge, {samples:,.0f} samples{mark}", NO_BADGE]
    if MODES[found.mode].factor is Factor.PIN:
        each = _duration(samples * audit.seconds_to_find_pin)
        return [f"{samples:,.0f} samples, each with every PIN: {each}{MARK}", "The same"]
    one = f"{samples:,.0f} samples, {_duration(samples * audit.seconds_per_sample)}{mark}"
    fewer = max(samples / audit.site_size, 1)
    if not MODES[found.mode].is_searchable:
        return [one, f"{fewer:,.0f} samples, and the same time{MARK}"]
    return [one, f"{fewer:,.0f} samples, {_duration(fewer * audit.seconds_per_sample)}{MARK}"]


def _recovery_costs(audit: Audit, found: ModeFindings) -> list[str]:
    """Return the work to recover one target's code, and anyone's at the site."""
    if MODES[found.mode].survives_theft:
        return [NO_BADGE, NO_BADGE]
    total = median_high(
        audit.budget + 1 if one.recovered is None else one.recovered for one in audit.recoveries
    )
    if total == 0:
        return [NO_HASHES, NO_HASHES]
    if (pairs := audit.pair_guessing) and not pairs.records_with_singles:
        cost = ("" if pairs.best.records_hit else "over ") + _hashes(pairs.best.hashes_to_first_hit)
        return [f"A first pair of minutiae in {cost}; assume that the rest follows"] * 2
    first = median_high(one.first_hit or audit.budget for one in audit.recoveries)
    if total > audit.budget:
        share = max(one.progress[-1][1] for one in audit.recoveries)
        return [f"Not within {_hashes(audit.budget)}, which gave {share:.0%} of the bits"] * 2
    one = f"{_hashes(total)}, {_duration(total * audit.hash_seconds)} of hashing"
    if MODES[found.mode].factor is Factor.PIN:
        return [f"After the PIN is found, {one}", "The same"]
    # One walk-up hash is a guess at every record, until the first hit picks a target.
    fewer = total - first + first // audit.site_size
    return [one, _hashes(fewer) + MARK if MODES[found.mode].is_searchable else "The same"]


def _hashes(count: float) -> str:
    return f"2^{log2(max(count, 1)):.0f} hashes"


def _duration(seconds: float) -> str:
    name, size = next((unit for unit in UNITS if seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{float(f'{seconds / size:.2g}'):,.10g} {name}"


def _recovery_plot(audit: Audit) -> Plot:
    attacks, curves = (audit.blind_recovery, *audit.recoveries), []
    for number, attack in enumerate(attacks):
        points = [attack.progress[0]]
        for (_, before), (hashes, after) in pairwise(attack.progress):
            points += [(hashes, before), (hashes, after)]
        label = {0: "wrong key or badge", 1: "with the key"}.get(number, "")
        curves.append(Curve(label, "firebrick" if number else "steelblue", points))
    longest = max(1, *(attack.progress[-1][0] for attack in attacks))
    step = 10 ** int(log10(longest))
    across = Axis("Hashes", range(0, longest + step, step))
    up = Axis("Share of bits right", (0.4, 0.6, 0.8, 1))
    return Plot("Recovering a code", across, up, curves)
