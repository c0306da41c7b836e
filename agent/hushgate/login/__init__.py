"""Remote login: a verifier elsewhere holds only a public identifier and a public key."""

from hushgate.login.proof import Identity, Proof, Prover, Verifier

__all__ = ["Identity", "Proof", "Prover", "Verifier"]
