"""Exact values under any convention: points, nearest distances, then reductions."""
