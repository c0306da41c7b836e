import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hushgate import NoMatchError, RefusedError, Site, UsageError
from hushgate.cli.hints import explain
from hushgate.credentials.badge_pictures import read_badge
from hushgate.credentials.badges import Badge
from hushgate.credentials.claims import Secret
from hushgate.credentials.issuing import open_badge
from hushgate.encode.sampling import encode_file
from hushgate.login import Identity, Proof, Prover, Verifier, shares
from hushgate.rcph import SCHEMES, Hasher
from hushgate.records.modes import BADGE, BY_NAME
from tests.support import FINGERS, REPOSITORY, code, site_bytes

ANA, OTHER = FINGERS / "probe/loop-1.png", FINGERS / "probe/whorl-1.png"
NAME = "intranet.example"


@pytest.fixture
def site():
    with Site.init("site", modality="finger", walk_up=True) as site:
        site.enroll("Ana", FINGERS / "enrol/loop", badge="ana.png", login=True)
        yield site


def test_a_proof_works_once_and_for_its_own_verifier(site, run):
    def prove(*words, verifier=NAME, sample=ANA):
        return run("prove", sample, "--badge", "ana.png", "--verifier", verifier, *words)

    identity = Identity(**json.loads(prove("--register").stdout))
    verifier, other = Verifier(NAME, [identity]), Verifier("other.example", [identity])
    later = FINGERS / "probe/loop-2.png"
    proof = Proof(**json.loads(prove("--challenge", verifier.challenge(), sample=later).stdout))
    assert [verifier.verify(proof), verifier.verify(proof)] == [identity, None]
    assert verifier.verify(replace(proof, challenge=verifier.challenge())) is None
    relayed = Proof(**json.loads(prove("--challenge", other.challenge()).stdout))
    assert other.verify(relayed) is None
    assert json.loads(prove("--register", verifier="other.example").stdout) != vars(identity)
    assert prove("--register", sample=OTHER).exit_code == 1


def test_the_store_and_key_release_nothing_without_badge_or_with_another_sample(site):
    matcher, badge = site.matcher(), read_badge("ana.png")
    ((id_, credential),) = site.store.credentials_of(site.person("Ana")).items()

    def released(secret, sample):
        codes = matcher.encoder.probe_codes(encode_file(matcher.encoder, sample, enrolling=False))
        hasher = matcher.salted_hasher(secret, credential.salt) if secret else matcher.hasher
        return shares.release(site.store.shares(id_), hasher, codes)

    record = Secret(BADGE, open_badge(site.store, badge).value)
    secret = released(record, ANA)
    assert Prover(secret, NAME).identity == site.prover(ANA, badge=badge, verifier=NAME).identity
    assert secret not in site_bytes(site.folder)
    assert [released(one, ANA) for one in (None, Secret(BADGE), Secret(BY_NAME))] == [None] * 3
    assert released(record, OTHER) is None
    with pytest.raises(NoMatchError):
        site.prover(ANA, badge=Badge(bytes(16)), verifier=NAME)
    blob = site.store.shares(id_)
    site.revoke("Ana")
    assert blob[5000:5016] not in site_bytes(site.folder)


def test_fewer_shares_than_the_threshold_give_another_secret():
    hasher, secret = Hasher(SCHEMES["face", "everyday", 1], bytes(32)), shares.new_secret()
    blob = shares.lock(secret, hasher, code(1), 16)
    assert shares.release(blob, hasher, [code(1, 0.75)]) == secret
    assert shares.release(blob, hasher, [code(2)]) is None
    assert shares.release(b"\x0f" + blob[1:], hasher, [code(1)]) not in (secret, None)


def test_login_needs_a_badge_that_was_made_for_it(finger_site):
    stranger = FINGERS / "probe/stranger-loop.png"
    with pytest.raises(UsageError) as no_badge:
        finger_site.enroll("Bo", stranger, login=True)
    finger_site.enroll("Bo", stranger, badge="bo.png")
    with pytest.raises(UsageError) as no_login:
        finger_site.prover(stranger, badge="bo.png", verifier=NAME)
    assert "--badge" in explain(no_badge.value, "enroll")
    assert "--login" in explain(no_login.value, "prove")


def test_the_perfect_match_allows_no_bit_to_differ():
    flipped = code(1) * np.where(np.arange(1024) == 7, -1, 1)
    verifier = Verifier(NAME, [Prover.from_exact_code(code(1), NAME).identity])
    provers = (Prover.from_exact_code(one, NAME) for one in (2 * code(1), flipped))
    assert [bool(verifier.verify(one.prove(verifier.challenge()))) for one in provers] == [
        True,
        False,
    ]


def test_a_verifier_refuses_late_forged_and_malformed_proofs():
    now, ana, thief = [0], Prover(b"ana", NAME), Prover(b"thief", NAME)
    verifier = Verifier(NAME, [ana.identity], clock=lambda: now[0])
    forged = replace(thief.prove(verifier.challenge()), identifier=ana.identity.identifier)
    malformed, late = (ana.prove(verifier.challenge()) for _ in range(2))
    assert verifier.verify(forged) is verifier.verify(replace(malformed, signature="z")) is None
    now[0] = 121
    assert verifier.verify(late) is None
    with pytest.raises(RefusedError):
        verifier.register(replace(thief.identity, identifier=ana.identity.identifier))


@pytest.mark.slow
def test_the_example_runs():
    output = subprocess.check_output([sys.executable, REPOSITORY / "examples/login.py"], text=True)
    assert output == "first answer: accepted\nreplayed: refused\n"


def test_someone_unregistered_cannot_answer_even_an_open_challenge():
    ana, bo = Prover(b"ana", NAME), Prover(b"bo", NAME)
    verifier = Verifier(NAME, [ana.identity, bo.identity])
    proof = ana.prove(verifier.challenge())
    assert [verifier.unregister(ana.identity.identifier) for _ in range(2)] == [True, False]
    assert verifier.verify(proof) is None
    assert verifier.verify(bo.prove(verifier.challenge())) == bo.identity
    verifier.register(ana.identity)
    assert verifier.verify(ana.prove(verifier.challenge())) == ana.identity


def test_login_works_with_the_paper_preset(face_models, people, stranger):
    name, (photo, *_), _ = people[0]
    with Site.init(
        "site", modality="face", walk_up=True, models=face_models, preset="paper"
    ) as site:
        badge = site.enroll(name, photo, badge=True, login=True).badge
        prover = site.prover(photo, badge=badge, verifier=NAME)
        verifier = Verifier(NAME, [prover.identity])
        assert verifier.verify(prover.prove(verifier.challenge())) == prover.identity
        with pytest.raises(NoMatchError):
            site.prover(stranger, badge=badge, verifier=NAME)


@pytest.mark.slow
def test_more_subsets_than_places_still_release_the_secret():
    hasher, secret = Hasher(SCHEMES["face", "paper", 1], bytes(32)), shares.new_secret()
    blob = shares.lock(secret, hasher, code(1), 2)
    assert shares.release(blob, hasher, [code(1, 0.9)]) == secret
    assert shares.release(blob, hasher, [code(2)]) is None
