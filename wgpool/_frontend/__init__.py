"""What every operation shares: its record, `Array`, `fuse`, `vjp`, and the handling of missing data."""
