"""Measures what a thief would get, with throw-away enrolments under throw-away keys."""

DEFAULT_PEOPLE = 60
DEFAULT_EFFORT = 23
