"""`hushgate sync --follow`, on a thread with its own opening of the site."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from hushgate import Site


@contextmanager
def following(site):
    stop = threading.Event()
    with Site(site.folder) as own, ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(own.sync_over_mqtt, stop=stop)
        try:
            yield
        finally:
            stop.set()
            syncing.result()
