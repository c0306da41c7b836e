import subprocess
import sys

import pytest

from hushgate.errors import SiteError


def test_importing_needs_no_optional_library():
    code = (
        "import sys, hushgate.door, hushgate.config.door;"
        "print(*{'gpiozero', 'osdp', 'paho', 'serial'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_a_missing_library_names_its_extra(make_door, monkeypatch):
    monkeypatch.setitem(sys.modules, "gpiozero", None)
    with pytest.raises(SiteError, match=r"hushgate\[gpio\]"):
        make_door(relay={"pin": 17})
