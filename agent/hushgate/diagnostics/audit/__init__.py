"""Measures what a thief would get, with throw-away enrolments under throw-away keys."""
