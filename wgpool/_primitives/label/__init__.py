"""Connected components: the kernels for one block, and the nodes that join the objects of several."""
