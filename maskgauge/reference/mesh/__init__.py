"""Marching-squares and marching-cubes boundaries, and exact distances to them."""
