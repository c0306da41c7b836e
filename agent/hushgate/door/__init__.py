"""What a gate drives: a relay and its switches, a panel, a broker and a command."""

from hushgate.door.door import Door

__all__ = ["Door"]
