"""Low level: randomised code projection and hashing (RCPH). Applications use `hushgate.Site`.

These functions handle raw codes and do no I/O. docs/research/hashing.md specifies them.
"""

from hushgate.rcph.digests import Anchor, Hasher, Probe
from hushgate.rcph.schemes import CODE_BITS, SCHEMES, Scheme

__all__ = ["CODE_BITS", "SCHEMES", "Anchor", "Hasher", "Probe", "Scheme"]
