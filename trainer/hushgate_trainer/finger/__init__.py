"""The fingerprint model: a ridge enhancer and a DPN for minutiae, from synthetic prints alone."""
