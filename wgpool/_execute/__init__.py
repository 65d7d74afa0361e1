"""Runs a graph: on arrays that are on a device, streamed from the host in tiles, or on Dask."""
