"""Max unpooling, and its gradient."""
