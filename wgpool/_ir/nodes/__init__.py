"""The nodes of a graph, in one module for each kind."""
