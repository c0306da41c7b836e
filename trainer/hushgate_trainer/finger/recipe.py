"""Defines the settings of a fingerprint run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    # Each round trains the enhancer further, on this many new fingers for this many steps.
    enhancer_rounds: int = 2
    enhancer_fingers: int = 2000
    enhancer_steps: int = 36000
    dpn_fingers: int = 1000
    dpn_episodes: int = 2000
