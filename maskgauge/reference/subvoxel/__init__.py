"""The `subvoxel` convention's estimate of a mask's continuous boundary."""
