"""What a gate drives: a relay and its switches, a panel, a broker and a command."""

from hushgate.door.door import EVENT_KEYS, Cue, Door

__all__ = ["EVENT_KEYS", "Cue", "Door"]
