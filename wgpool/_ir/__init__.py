"""What a call computes, as frozen values: element types, windows, reducers and graphs. Nothing here knows a GPU."""
