"""The device manager. It runs programs and moves bytes, and knows nothing of pooling."""
