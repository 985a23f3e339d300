"""Running libraries in their own processes, saving what they give, and comparing it."""
