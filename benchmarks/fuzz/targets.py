"""Every target, with the number of cases in a full run."""

from benchmarks.fuzz.backups import backups
from benchmarks.fuzz.badges import badge_pictures, badge_texts
from benchmarks.fuzz.bundles import bundles
from benchmarks.fuzz.harness import Target
from benchmarks.fuzz.pairing import pairing
from benchmarks.fuzz.reader import reader_packets
from benchmarks.fuzz.sync import receipts, updates
from benchmarks.fuzz.wsq import wsq_images

TARGETS: dict[str, tuple[Target, int]] = {
    "updates": (updates, 2000),
    "receipts": (receipts, 2000),
    "pairing": (pairing, 2000),
    "backups": (backups, 2000),
    "bundles": (bundles, 3000),
    "badge-texts": (badge_texts, 5000),
    "badge-pictures": (badge_pictures, 150),
    "reader-packets": (reader_packets, 5000),
    "wsq": (wsq_images, 2000),
}
