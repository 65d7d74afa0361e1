"""The public functions. Each only translates one convention's arguments into a graph."""
