"""`write_ome_zarr`. Only `write.py` is imported with wgpool, since others here need the `ome-zarr` extra."""
