"""The values that every layer shares: metrics, conventions, mask pairs, tables and errors."""
