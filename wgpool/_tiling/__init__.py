"""Cuts a graph into tiles and passes, for streams and for Dask. Nothing here touches a GPU or an array."""
