"""A threshold for each probe, from how strangers of its own kind score."""

import shutil
from collections import defaultdict
from contextlib import suppress

import msgspec
import numpy as np
import pytest

from hushgate import NoMatchError, RefusedError, Site, UnusableSampleError
from hushgate.encode.sampling import encode_file
from hushgate.matching.batch_duplicates import BatchDuplicates
from hushgate.matching.guided_capture import FinalTest
from hushgate.matching.thresholds import Thresholds, direction
from hushgate.policy import populations as fitting
from hushgate.policy.populations import AIMED_RATES, Populations, Trial, fit_populations
from hushgate.policy.threshold import Calibration
from hushgate.rcph import SCHEMES, Hasher
from tests import fleet
from tests.support import HYPERPLANES, shared

EVERYDAY = SCHEMES["face", "everyday", 2]
SFACE = "f7ee73408b35f0f9ceb73e1a4eb6eab9155dd5cd899c443cdc037b6d4ce01bac"
PASSPHRASE = "correct horse battery staple"
LAX = Calibration(-40, 0.1, comparisons=10**6)


def faces(count, likeness=0.0, seed=0):
    """Unit embeddings of different people, whose cosines have about this mean."""
    rows = np.random.default_rng(seed).normal(size=(count, 128)) * np.sqrt((1 - likeness) / 128)
    rows[:, 0] += np.sqrt(likeness)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def codes(rows):
    return (rows @ HYPERPLANES)[:, None]


def fitted(rows, scheme=EVERYDAY, encoder="new"):
    own = msgspec.structs.replace(LAX, populations=fit_populations(rows))
    return Thresholds("face", scheme, encoder, own)


def test_a_code_gives_back_its_embedding():
    assert direction(codes(faces(1))[0], 128) == pytest.approx(faces(1)[0], abs=1e-5)


@pytest.mark.parametrize("version", [1, 2])
def test_people_who_look_alike_need_more_hits_and_stop_matching_one_another(version):
    scheme = SCHEMES["face", "everyday", version]
    thresholds = fitted(np.vstack([faces(600), faces(600, 0.4, seed=1)]), scheme)
    hasher, alike = Hasher(scheme, bytes(32)), codes(faces(20, 0.4, seed=2))
    anchors = list(map(hasher.anchor, alike[:10]))
    best = np.array(
        [max(len(one.hits(it)) for it in anchors) for one in map(hasher.probe, alike[10:])]
    )
    usual = min(thresholds.needed(one, 1e-5) for one in codes(faces(10, seed=3)))
    assert (best >= usual).any()  # The control: one threshold for all lets them in.
    assert (best < [thresholds.needed(one, 1e-5) for one in alike[10:]]).all()


@pytest.mark.parametrize("encoder", [SFACE, "new"])
@pytest.mark.parametrize("scheme", [EVERYDAY, SCHEMES["face", "strict", 1]])
def test_the_threshold_rises_as_the_rate_falls(scheme, encoder):
    needed = Thresholds("face", scheme, encoder).for_probe(codes(faces(1))[0])
    found = [needed(10.0**-power) for power in range(2, 21)]
    assert found == sorted(found)
    assert found[0] < found[8] < found[-1]


def test_an_earlier_calibration_lowers_no_probes_own_threshold():
    code = codes(faces(1))[0]
    for encoder in SFACE, "new":
        lax = Thresholds("face", EVERYDAY, encoder, LAX)
        assert lax.needed(code, 1e-5) > 2 * lax.floor(1e-5)
    assert not Thresholds("face", EVERYDAY, "new", LAX).is_calibrated


def test_an_unknown_encoder_is_trusted_as_more_people_are_fitted():
    code = codes(faces(1, seed=9))[0]
    unknown = Thresholds("face", EVERYDAY, "new").needed(code, 1e-5)
    assert unknown > fitted(faces(30)).needed(code, 1e-5) > fitted(faces(900)).needed(code, 1e-5)


def test_few_people_are_not_fitted():
    assert fit_populations(faces(fitting.MIN_PEOPLE_PER_CLUSTER - 1)) is None


def test_a_few_unusual_people_get_no_cluster_of_their_own():
    rows = np.vstack([faces(300), faces(12, 0.9, seed=1)])
    assert min(map(len, fitting._clusters(rows))) >= fitting.MIN_PEOPLE_PER_CLUSTER


def test_the_smallest_fit_holds_nobodys_embedding():
    rows = faces(fitting.MIN_PEOPLE_PER_CLUSTER)
    stored = np.frombuffer(fit_populations(rows).vectors, "<f2").reshape(-1, 128).astype(float)

    def recovered(vectors):
        return np.linalg.norm(rows @ np.linalg.qr(vectors.T)[0], axis=1)

    assert recovered(rows).min() > 0.99  # The control: a whole covariance spans everyone.
    assert len(stored) == 3
    assert np.median(recovered(stored)) < 0.5


def test_a_trial_keeps_its_last_excess_and_never_promises_less_than_the_aim():
    trial = Trial((AIMED_RATES[0] / 2, AIMED_RATES[1] * 4), (1.0,) * len(AIMED_RATES))
    assert trial.false_match_rate(AIMED_RATES[0]) == pytest.approx(AIMED_RATES[0])
    assert trial.false_match_rate(1e-6) == pytest.approx(4e-6)
    assert [trial.is_extrapolated(one) for one in (AIMED_RATES[1], 1e-6)] == [False, True]


@pytest.mark.parametrize("vectors", [b"", b"\0" * 255, np.full(128, np.nan, "<f2").tobytes()])
def test_damaged_statistics_are_refused(vectors):
    with pytest.raises(ValueError, match="vectors"):
        Populations(30, 128, (0.01,), vectors)


@pytest.mark.slow
@pytest.mark.outside
def test_children_do_not_match_one_another(tmp_path):
    photos = defaultdict(list)
    for photo in sorted(shared("data/faces/fgnet").iterdir()):
        if 4 <= int(photo.name[4:6]) <= 12:
            photos[photo.name[:3]].append(photo)
    pupils = [child for child, found in photos.items() if len(found) >= 3][::2]
    models = shared("models/sface")
    with Site.init(tmp_path / "site", modality="face", walk_up=True, models=models) as site:
        for child in pupils:
            with suppress(RefusedError, UnusableSampleError):
                site.enroll(child, photos[child][-3:])
        others = [one for child, found in photos.items() if child not in pupils for one in found]
        assert len(site.list()) >= 0.85 * len(pupils)
        assert sum(bool(site.verify(photo)) for photo in others) <= 1


def test_every_way_of_matching_asks_for_the_probes_own_threshold(face_site, people, monkeypatch):
    (_, _, walks_up), (name, photos, probes) = people[0], people[-1]
    face_site.enroll(name, photos, badge="badge.png", login=True)
    matcher = face_site.matcher()
    (sample,) = encode_file(matcher.encoder, walks_up[0], enrolling=False)
    (code,) = matcher.encoder.probe_codes([sample])
    batch = BatchDuplicates(matcher)
    batch.add("Ana", code)

    def logs_in():
        with suppress(NoMatchError):
            return face_site.prover(probes[0], badge="badge.png", verifier="intranet.example")

    def answers():
        found = [
            face_site.verify(walks_up[0]),
            face_site.verify(probes[0], badge="badge.png"),
            logs_in(),
            matcher.everyone_matching(code),
            batch._everyone_matching(code),
            matcher.matches_in_memory(matcher.hasher, {1: matcher.hasher.anchor(code)}, [code]),
            FinalTest(matcher, [sample]).recognises(sample),
        ]
        return list(map(bool, found))

    assert answers() == [True] * 7
    monkeypatch.setattr(Thresholds, "for_probe", lambda *_: lambda _: 10**6)
    assert answers() == [False] * 7


@pytest.mark.slow
def test_calibrating_an_unknown_encoder_reaches_gates_and_backups(
    face_site, lfw, run, stick, tmp_path, monkeypatch
):
    monkeypatch.setattr("hushgate.matching.thresholds.shipped_populations", lambda _: None)
    for person in sorted((lfw / "enrol").iterdir())[:28]:
        shutil.copytree(person, tmp_path / "own" / person.name)
    code = codes(faces(1))[0]
    cautious = face_site.matcher().threshold(code, 1)
    assert "uncalibrated" in run("doctor").stdout
    (measured,) = run("calibrate", "own", "--apply", "--json").lines
    assert measured["calibration"]["populations"]["people"] >= fitting.MIN_PEOPLE_PER_CLUSTER
    assert "worst group" in run("doctor").stdout
    needed = face_site.matcher().threshold(code, 1)
    assert needed < cautious
    with fleet.pair(face_site, "front", stick) as gate:
        assert gate.matcher().threshold(code, 1) == needed
    face_site.backup("site.backup", passphrase=PASSPHRASE)
    Site.restore("site.backup", "restored", passphrase=PASSPHRASE)
    with Site("restored") as restored:
        assert restored.matcher().threshold(code, 1) == needed
