"""The benchmarks of `wgpool.ndimage`, beside the image libraries that run on a GPU."""
