"""Making and saving a run."""
