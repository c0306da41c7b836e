"""`hushgate sync --follow`, on a thread with its own opening of the site."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from hushgate import Site
from hushgate.support.clock import SYSTEM_CLOCK


@contextmanager
def following(site, clock=SYSTEM_CLOCK):
    stop = threading.Event()
    with Site(site.folder, clock=clock) as own, ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(own.sync_over_mqtt, stop=stop)
        try:
            yield
            assert not syncing.done()
        finally:
            stop.set()
            syncing.result()
