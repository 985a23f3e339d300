"""Masks and label maps on their grid: packing, borders and nearest voxels."""
