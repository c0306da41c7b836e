import pytest

from hushgate.capture.live import feed


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(feed, "RETRY_SECONDS", 0.05)
