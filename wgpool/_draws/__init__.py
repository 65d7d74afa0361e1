"""Valid arguments for each operation, for fuzzing. `wgpool.testing` makes hypothesis strategies of them."""
