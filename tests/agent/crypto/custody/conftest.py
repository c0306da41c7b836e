import pytest

from tests.simulators.broker import system_program
from tests.simulators.tang import TangServer
from tests.simulators.tpm import SoftwareTpm


@pytest.fixture(autouse=True)
def _away_from_the_machines_credentials(tmp_path, monkeypatch):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    monkeypatch.setenv("SYSTEMD_CREDENTIAL_SECRET", str(tmp_path / "host.secret"))


@pytest.fixture
def tpm():
    with SoftwareTpm() as tpm:
        yield tpm


@pytest.fixture
def systemd_creds():
    return system_program("systemd-creds")


@pytest.fixture
def tang(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with TangServer(tmp_path / "tang") as server:
        yield server
