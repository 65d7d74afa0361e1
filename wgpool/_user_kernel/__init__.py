"""Users' own shaders. Nothing else builds on this."""
