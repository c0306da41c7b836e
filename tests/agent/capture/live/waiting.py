"""Waits on a live source, with room for a busy machine."""

import time
from contextlib import suppress

import pytest

from hushgate.errors import SiteError

PATIENCE = 20


def fault(source):
    """The error that comes before any frame."""
    with pytest.raises(SiteError) as caught:
        source.next_frame(PATIENCE)
    return caught.value


def recovered(source):
    """The first frame, whatever faults come before it."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(SiteError):
            if frame := source.next_frame(1):
                return frame
    pytest.fail("the source did not recover")
