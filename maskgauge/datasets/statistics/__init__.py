"""From a scoring's values to means, intervals, tests and ranks."""
