"""Enrols people, and changes what they have enrolled."""
