"""Imports and exports spreadsheets of people."""
