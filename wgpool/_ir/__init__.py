"""What a call computes, as frozen values: cell types, windows, reducers and graphs. Nothing here knows a GPU."""
