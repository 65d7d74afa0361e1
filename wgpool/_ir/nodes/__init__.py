"""The five kinds of node in a graph: map, view, reduce, select and gather."""
