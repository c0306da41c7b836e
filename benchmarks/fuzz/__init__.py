"""Feeds Hushgate's own parsers mutated input, under caps on time and memory."""
