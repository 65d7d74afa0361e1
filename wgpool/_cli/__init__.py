"""`python -m wgpool`."""
