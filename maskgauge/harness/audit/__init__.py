"""Naming an implementation's convention from its behaviour, and finding its faults by rule."""
