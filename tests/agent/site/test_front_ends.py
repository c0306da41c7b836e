"""What a second front end needs, and gets without the command line."""

import ast
import re
import subprocess
import sys
from datetime import date

import msgspec
import pytest

from hushgate import UsageError, history_csv, parse_person_fields
from hushgate.errors import SiteError
from tests.support import FINGERS, PACKAGE

# These run other programs, whose flags they name.
RUNS_PROGRAMS = ("cli", "custody", "install")


@pytest.mark.slow
def test_no_library_message_names_a_flag():
    texts = [
        (path.name, node.value)
        for path in PACKAGE.rglob("*.py")
        if path.parent.name not in RUNS_PROGRAMS
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert [one for one in texts if re.search(r"(^|\W)--[a-z]", one[1])] == []


def test_a_view_of_a_person_holds_no_hash(finger_site):
    finger_site.set_person("loop", code="47114711")
    view = finger_site.person_view("loop")
    assert view.code is True and [one.modality for one in view.credentials] == ["finger"]
    assert not re.search(b"argon2|salt", msgspec.json.encode(view))


def test_typed_fields():
    fields = parse_person_fields(groups="a, b", starts="3 May 2031", expires="None", card=None)
    assert fields == {"groups": ["a", " b"], "starts": date(2031, 5, 3), "expires": None}


def test_history_has_names_and_safe_csv(finger_site):
    finger_site.rename("loop", "=1+1")
    rows = list(finger_site.history(person="=1+1", since="2020-01-01"))
    assert [(one.reason, one.person) for one in rows] == [("enrolled", "=1+1"), ("changed", "=1+1")]
    assert ",'=1+1," in list(history_csv(rows))[1]
    assert finger_site.check_log().logged == 5
    with pytest.raises(UsageError, match="after its start"):
        finger_site.history(since="2030-01-02", until="2030-01-01 10:00")


def test_whether_a_pin_is_needed(finger_site):
    finger_site.enroll("loop", FINGERS / "enrol/loop", pin="471108", replace=True)
    needed = [finger_site.verify_needs_pin("x.png", name=one) for one in ("loop", "arch", None)]
    assert needed == [True, False, False]


def test_a_gate_that_python_starts_turns_core_dumps_off(finger_site):
    program = (
        "import ctypes, hushgate; hushgate.Site('site').gate(['keypad:-']);"
        "print(ctypes.CDLL(None).prctl(3))"  # PR_GET_DUMPABLE
    )
    assert subprocess.check_output([sys.executable, "-c", program], input=b"") == b"0\n"


def test_a_damaged_store_never_makes_history_nameless_unsaid(kiosk, monkeypatch):
    kiosk.rename("Ana", "Anna")

    def damaged():
        raise SiteError("store_damaged", "The store is damaged.")

    monkeypatch.setattr(kiosk.store, "people", damaged)
    with pytest.raises(SiteError):
        kiosk.history()
    warnings = []
    assert {row.person for row in kiosk.history(warn=warnings.append)} == {None}
    assert warnings == ["Showing IDs for names. The store is damaged."]
