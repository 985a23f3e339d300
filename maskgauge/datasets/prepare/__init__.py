"""Pairing, alignment and the meaning of values. Every guess about a dataset lives here."""
