"""A scored dataset for people: its conclusions, tables, methods paragraph and files."""
