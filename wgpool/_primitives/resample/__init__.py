"""Samples of a B-spline: at the positions of an affine map, or at those of an array."""
