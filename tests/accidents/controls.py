"""Takes one protection out of the product at a time, to show that a walk then notices."""

import dataclasses
from collections.abc import Callable
from datetime import timedelta
from types import SimpleNamespace
from typing import NamedTuple

from hushgate.backup import restore
from hushgate.device import configuration, timekeeper
from hushgate.policy import retention, timekeeping
from hushgate.records.names import name_key
from hushgate.site import keys
from hushgate.site.people import leaving
from hushgate.site.roster import matching
from hushgate.sync import access_records, gate_end, rule_records


class Control(NamedTuple):
    theme: str
    breaks: str
    seed: int  # The first whose walk notices.
    take_out: Callable


CONTROLS = {}


def control(theme, breaks, seed):
    def register(function):
        CONTROLS[function.__name__] = Control(theme, breaks, seed, function)
        return function

    return register


@control("clocks", "admitted", seed=0)
def a_gate_ignores_its_kiosks_time(patch):
    def judge(own, latest, kiosk, limit):
        silence = timekeeping.judge(own, latest, kiosk, limit).silence
        alone = timekeeping.judge(own, latest, None)
        return dataclasses.replace(alone, silence=silence, max_silence=limit)

    patch(timekeeper, "judge", judge)


@control("clocks", "admitted", seed=8)
def a_gate_never_learns_that_it_is_ahead(patch):
    def learn(*known, **_):
        return timekeeping.learn(*known, is_exact=False, seen_lead=timedelta(0))

    patch(gate_end, "learn", learn)


@control("clocks", "locked out", seed=1)
def a_time_from_the_future_outlives_an_update(patch):
    known = timekeeper.Timekeeper._known

    def never_forgetting(self, state, reading):
        return state.latest_time, known(self, state, reading)[1]

    patch(timekeeper.Timekeeper, "_known", never_forgetting)


@control("clocks", "admitted", seed=1)
def silence_has_no_limit(patch):
    patch(timekeeping.ClockStatus, "is_out_of_date", False)


@control("erasure", "erased", seed=2)
def grace_counts_from_the_end_alone(patch):
    patch(leaving, "is_due", retention.has_ended)


@control("erasure", "erased", seed=5)
def a_jump_of_the_clock_counts_as_grace(patch):
    patch(retention, "MAX_GAP", timedelta(10_000))


@control("erasure", "erased", seed=13)
def grace_runs_on_through_a_restore(patch):
    patch(restore, "structs", SimpleNamespace(replace=lambda state, **_: state))


@control("restores", "admitted", seed=29)
def a_restore_widens_the_rules(patch):
    patch(rule_records, "narrow_rules", lambda *_: False)


@control("restores", "admitted", seed=0)
def a_restore_widens_a_persons_access(patch):
    patch(access_records, "reapply_narrowing", lambda *_: [])


@control("restores", "admitted", seed=2)
def an_edit_after_a_restore_outranks_the_gates_record(patch):
    no_wider = access_records.no_wider

    def only_by_later_records(store, person, own, lost, merged):
        return no_wider(store, person, own, (0, 0), merged)

    patch(access_records, "no_wider", only_by_later_records)


@control("restores", "admitted", seed=1)
def rotation_does_not_wait_for_the_gates(patch):
    patch(keys, "require_gates_heard", lambda store: None)


@control("restores", "admitted", seed=0)
def a_typo_stops_a_revocation(patch):
    def give_up(self, mistake):
        raise mistake

    patch(configuration.Configuration, "_use_last_good", give_up)


@control("restores", "admitted", seed=0)
def a_leaver_is_matched_only_by_spelling(patch):
    patch(matching, "plain_key", name_key)
    for check in ("check_newcomer", "check_leaver", "could_include"):
        patch(matching.OmittedPeople, check, lambda *_: False)
