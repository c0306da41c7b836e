"""Answers questions from the event log."""
