"""Decisions, as pure functions: nothing here does I/O."""
