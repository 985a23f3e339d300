"""Comparing runs and releases."""
