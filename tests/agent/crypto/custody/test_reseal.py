"""A new key under the present custody, as a rotation needs it."""

import shutil

import pytest

from hushgate import SiteError
from hushgate.crypto.custody import CUSTODIES, read_custody, read_key, reseal
from hushgate.crypto.custody.key_files import SEALED_FILE
from hushgate.crypto.custody.sealed import Sealed, read_sealed
from hushgate.crypto.keys import SiteKey, new_key
from tests.fleet import PASSPHRASE


@pytest.mark.parametrize("custody", CUSTODIES)
def test_the_new_key_is_staged_under_the_same_custody_with_a_new_secret(
    kiosk, tmp_path, custody, tpm, systemd_creds, tang, drive
):
    settings = {
        "passphrase": {"passphrase": PASSPHRASE},
        "systemd": {"with_key": "host"},
        "tpm": {"tpm_device": tpm.device},
        "tang": {"tang_url": tang.url, "tang_thumbprint": tang.thumbprint},
        "drive": {"drive": drive},
    }
    old_code = kiosk.seal_key(custody, **settings.get(custody, {})).recovery_code
    (staging := tmp_path / "staging").mkdir()
    key, shown = SiteKey(new_key()), []
    code = reseal(kiosk.folder, staging, key, PASSPHRASE, shown.append)
    assert read_custody(staging).kind == custody
    assert (read_key(kiosk.folder, PASSPHRASE), read_key(staging, PASSPHRASE)) == (kiosk.key, key)
    if custody == "file":
        assert (code, shown) == (None, [])
        return
    assert (shown, read_key(staging, recovery_code=code)) == ([code], key)
    old = read_sealed(kiosk.folder / SEALED_FILE, Sealed).custodian
    with pytest.raises(SiteError):
        leaked = old.open(PASSPHRASE) if custody == "passphrase" else old.open()
        read_sealed(staging / SEALED_FILE, Sealed).unwrap(leaked)
    with pytest.raises(SiteError):
        read_key(staging, recovery_code=old_code)
    for path in staging.glob("site.*"):
        shutil.move(path, kiosk.folder / path.name)
    assert read_key(kiosk.folder, PASSPHRASE) == key


def test_another_server_at_the_same_address_is_not_given_the_new_key(kiosk, tmp_path, tang):
    kiosk.seal_key("tang", tang_url=tang.url, tang_thumbprint=tang.thumbprint)
    tang.new_keys()
    (staging := tmp_path / "staging").mkdir()
    with pytest.raises(SiteError, match="thumbprint"):
        reseal(kiosk.folder, staging, SiteKey(new_key()), None, pytest.fail)
    assert list(staging.iterdir()) == []
