import numpy as np
from PIL import Image

from benchmarks.damage import FITTED
from hushgate.diagnostics.alike import alike_groups
from hushgate.encode.face import encoder
from tests.support import code


def test_only_records_with_a_common_likeness_are_grouped(synthetic_site):
    for number in range(20):
        synthetic_site.enroll(f"clear {number}", code(number))
    assert alike_groups(synthetic_site.store, synthetic_site.matcher) == []
    ruined = {
        synthetic_site.enroll(f"ruined {seed}", code(99, 0.8, seed), allow_similar=True).id
        for seed in range(12)
    }
    assert alike_groups(synthetic_site.store, synthetic_site.matcher) == [ruined]


def test_doctor_fails_for_masks_that_an_earlier_release_enrolled(face_site, lfw, monkeypatch):
    clean = face_site.doctor()
    assert (bool(clean), clean.remaining) == (True, ())
    monkeypatch.setattr(encoder, "identity_fault", lambda *arguments: None)
    for person in sorted((lfw / "enrol").iterdir())[:20]:
        masked = [np.asarray(FITTED["blue mask"](Image.open(one))) for one in person.iterdir()]
        if not face_site.store.people_named(person.name):
            face_site.enroll(f"masked {person.name}", masked, allow_similar=True)
    report = face_site.doctor()
    assert [check.subject for check in report.checks if not check.ok] == ["faces"]
    listed = {(one.person.split()[0], one.reason) for one in report.remaining}
    assert listed == {("masked", "matches_others")}


def test_twins_are_listed_but_fail_nothing(face_site, people):
    name, _, others = people[0]
    face_site.enroll("twin", others[:3], allow_similar=True)
    report = face_site.doctor()
    assert report
    assert {one.person for one in report.remaining} == {name, "twin"}
