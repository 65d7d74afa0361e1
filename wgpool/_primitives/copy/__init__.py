"""Nodes that move elements and compute nothing."""
