"""Ranks, medians and modes. choice.py takes a `Select` node to one of the kernels."""
