"""Fingerprints: one row of logits for each minutia. The trainer uses this same front end."""
