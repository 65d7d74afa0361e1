"""One folder or file for each primitive: its node, its lowering and its choice of kernels."""
