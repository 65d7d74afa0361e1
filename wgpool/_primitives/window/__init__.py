"""Reductions over windows: pooling, filters, and statistics of whole axes."""
