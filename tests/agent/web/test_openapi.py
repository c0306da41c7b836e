"""The OpenAPI document describes every route's success, and real answers conform to it."""

import re
from base64 import b64encode

import jsonschema
import pytest

from tests.fleet import PASSPHRASE
from tests.support import FINGERS
from tests.web_jobs import finished


@pytest.fixture
def document(console):
    return console.client("viewer").get("openapi.json").json()


def operations(document):
    return {
        f"{method.upper()} {path.removeprefix('/api/v1/')}": operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def successes(operation):
    return {status: one for status, one in operation["responses"].items() if status[0] == "2"}


def test_every_route_has_a_success_schema_or_media_type(document):
    for name, operation in operations(document).items():
        assert successes(operation), name
        for status, response in successes(operation).items():
            if status == "204":
                assert "content" not in response, name
                continue
            ((media_type, content),) = response["content"].items()
            if media_type == "application/json" and name != "GET openapi.json":
                assert "$ref" in content["schema"].get("items", content["schema"]), name


@pytest.mark.parametrize(
    ("name", "statuses", "media_types"),
    [
        ("POST people", ["201"], ["application/json"]),
        ("POST roster", ["202"], ["application/json"]),
        ("DELETE jobs/{job_id}", ["204"], []),
        ("POST doors/lockdown", ["200", "207"], ["application/json"]),
        ("GET events.csv", ["200"], ["text/csv"]),
        ("GET events/stream", ["200"], ["text/event-stream"]),
        ("POST backup", ["200"], ["application/octet-stream"]),
    ],
)
def test_statuses_and_media_types_are_the_real_ones(document, name, statuses, media_types):
    found = successes(operations(document)[name])
    assert list(found) == statuses
    assert list(found[statuses[0]].get("content", ())) == media_types


def test_parameters_and_their_limits_are_described(document):
    found = operations(document)
    places = {one["name"]: one["in"] for one in found["POST verify"]["parameters"]}
    assert (places["door"], places["X-Hushgate-Pin"]) == ("query", "header")
    schemas = {one["name"]: one["schema"] for one in found["GET attendance"]["parameters"]}
    assert schemas["limit"]["maximum"] == 1000
    assert [one["required"] for one in found["DELETE tokens"]["parameters"]] == [True]


@pytest.mark.usefixtures("front")
def test_real_answers_conform_and_hold_no_undeclared_field(console, document):
    admin, declared = console.client("admin"), operations(document)
    for schema in document["components"]["schemas"].values():
        if "properties" in schema:
            schema["additionalProperties"] = False
    places = {"person_id": console.site.person("Ana").id}

    def check(name, query=None, at=None, **options):
        method, path = name.split()
        answer = admin.request(method, path.format(**at or places), params=query, **options)
        response = declared[name]["responses"][str(answer.status_code)]
        if answer.status_code == 204:
            return answer.content
        content = response["content"][answer.headers["content-type"].partition(";")[0]]
        if content["schema"].get("format") == "binary":
            return answer.content
        value = finished(admin, answer) if answer.status_code == 202 else answer.json()
        schema = content["schema"] | {"components": document["components"]}
        jsonschema.Draft202012Validator(schema).validate(value)
        return value

    console.site.events.append("granted", "finger", door="front", person_id=places["person_id"])
    check("POST people", json={"name": "Cy", "code": "493817", "expires": "2099-01-31 17:00"})
    check("PATCH people/{person_id}", json={"card": "77"})
    rules = check("GET rules")
    after = rules | {
        "groups": {"Lab": {"doors": None, "hours": ["sat"]}},
        "holidays": ["2030-01-01"],
    }
    assert check("PATCH rules", json={"before": rules, "after": after})["effects"]
    roster = {"file": b64encode(b"Name,Card\nDi,12\n").decode()}
    check("POST roster/preview", json=roster)
    assert check("POST roster", json=roster | {"add": True})["result"]
    check("POST verify", content=(FINGERS / "probe/arch-1.png").read_bytes())
    check("POST enrolment", json={"name": "Ed", "way": "code", "digits": "730518"})
    holder = console.site.enroll("Flo", FINGERS / "enrol/loop", badge=True)
    theirs = {"at": {"person_id": holder.person.id, "number": 1, "what": "finger"}}
    for path in "badges", "badges/check":
        check("POST people/{person_id}/" + path, json={"badge": holder.badge_text}, **theirs)
    assert check("GET people/{person_id}/badges", **theirs)
    again = {"person_id": holder.person.id, "way": "badge"}
    assert check("POST enrolment/effects", json=again)["questions"]
    check("DELETE people/{person_id}/badges/{number}", **theirs)
    check("DELETE people/{person_id}/credentials/{what}", **theirs)
    places["capture_id"] = check("POST captures", json={})["id"]
    check("DELETE captures/{capture_id}")
    check("POST doors/unlock", json={"door": "front"})
    check("POST doors/lockdown", json={"all": True})
    check("POST operators", json={"name": "Noor", "role": "desk"})
    check("POST tokens", json={"name": "payroll", "role": "desk"})
    check("POST backup", json={"passphrase": PASSPHRASE})
    assert check("POST doctor")["result"] and check("POST events/check")["result"]
    for name in declared:
        if name.startswith("GET") and not re.search(
            "stream|jobs|captures|demo|badge|/import", name
        ):
            assert check(name), name
    assert check("POST gates/unpairing", json={"door": "front"})
    check("DELETE people/{person_id}")


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"name": "a", "role": "hunter2"}, "role"),
        ({"name": "a", "role": "x - at `$.hunter2`"}, "role"),
        ({"name": "hunter2" * 40, "role": "desk"}, "name"),
        ({"name": "hunter2"}, "role"),
        ({"name": "a", "role": "desk", "token": "hunter2"}, "token"),
    ],
)
def test_a_refusal_names_the_field_and_never_its_value(console, body, field):
    refusal = console.client("admin").post("tokens", json=body).json()
    assert refusal["reason"] == "bad_request"
    assert field in refusal["message"] and "hunter2" not in refusal["message"]
