"""Runs this machine's door, and commands every door of the site."""
