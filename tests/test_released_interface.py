"""What files and scripts depend on: stored names, hash labels, exit codes and `--json` fields."""

import ast
import importlib
import inspect
import json
import pkgutil
import re

import msgspec
import pytest

import hushgate
from tests.support import FINGERS, PACKAGE, REPOSITORY

RELEASED = json.loads((REPOSITORY / "tests/fixtures/stored_names.json").read_text("utf-8"))
# The first would run, and the second needs a library that only a Raspberry Pi has.
NOT_IMPORTABLE = ("__main__", "lgpio_output")
# Hash labels and pipeline names, but not a command that a message quotes.
LABEL = re.compile(r"hushgate [a-z0-9 ,]*\0?|event signing key|hashing key ")
SITE_ATTRIBUTES = ("folder", "settings", "key", "store", "events", "link")
EXIT_CODES = {
    "NoMatchError": 1,
    "UsageError": 2,
    "UnusableSampleError": 3,
    "SiteError": 4,
    "RefusedError": 5,
}
JSON_FIELDS = {
    "list": "person id number name consent sequence starts expires groups card card_alone code "
    "credentials",
    "log": "time kind reason door person person_id device number",
    "log --check": "intact faults",
    "doctor": "ok checks expectations remaining",
    "models": "modality hash preset folder signer",
    "key show": "kind protection",
    "verify {fingers}/probe/loop-1.png": "source decision reason message person person_id",
    "enroll Ana {fingers}/probe/stranger-loop.png": "person enrolled reason",
    "gate keypad:absent": "time door kind reason person_id message",
}


def stored_records():
    """Each struct's tag and encoded field names. A class's own name may change; its tag may not."""
    modules = (
        importlib.import_module(one.name)
        for one in pkgutil.walk_packages(hushgate.__path__, "hushgate.")
        if not one.name.endswith(NOT_IMPORTABLE)
    )
    return [
        [kind.__struct_config__.tag or "", *kind.__struct_encode_fields__]
        for module in modules
        for kind in vars(module).values()
        if inspect.isclass(kind) and issubclass(kind, msgspec.Struct)
    ]


def labels():
    texts = (
        node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    )
    return {text for text in texts if LABEL.fullmatch(text)}


def test_a_sites_attributes_and_the_exit_codes(finger_site):
    assert [name for name in SITE_ATTRIBUTES if not hasattr(finger_site, name)] == []
    assert {name: getattr(hushgate, name).exit_code for name in EXIT_CODES} == EXIT_CODES


@pytest.mark.parametrize("command", JSON_FIELDS)
def test_json_fields(command, finger_site, run, monkeypatch):
    monkeypatch.setattr("hushgate.capture.keypad.Keypad.next_entry", _end_of_input)
    line = run(*(word.format(fingers=FINGERS) for word in command.split()), "--json").lines[0]
    assert set(JSON_FIELDS[command].split()) <= line.keys()


def _end_of_input(*_):
    raise EOFError


@pytest.mark.slow
def test_stored_and_wire_names():
    present = stored_records()
    for tag, *fields in RELEASED["records"]:
        assert any(one[0] == tag and set(fields) <= set(one[1:]) for one in present), (tag, fields)
    assert set(RELEASED["labels"]) <= labels()


def test_the_folders_inside_the_package():
    assert (PACKAGE / "demo_prints/door/ana.png").is_file()
    assert (PACKAGE / "models/finger-1/dpn.onnx").is_file()
