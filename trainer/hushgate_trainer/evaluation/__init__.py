"""Measures a trained DPN: the paper's table, and what the paper left out."""
