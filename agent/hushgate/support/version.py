"""The package's version, in the lowest layer so that a gate can report it."""

__version__ = "0.1.0"
