"""Edits groups, hours and holidays, and explains their decisions."""
