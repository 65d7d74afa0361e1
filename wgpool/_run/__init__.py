"""From a public call to a result: operands, cached plans, and running them whole, in tiles or on Dask."""
