"""Calling a function or a method that a user wrote, as an adapter calls a library."""
