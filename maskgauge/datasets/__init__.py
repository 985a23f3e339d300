"""Users' own files: reading, pairing, scoring and ranking."""
