"""Trains Hushgate's models on a workstation."""
