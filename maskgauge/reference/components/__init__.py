"""Connected components and instances: finding them, matching them, and their metrics."""
