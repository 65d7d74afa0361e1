"""Ranks, medians and modes. node.py takes a `Select` to one of the kernels."""
