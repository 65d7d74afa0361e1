"""Plans ROI and fractional pooling, and their gradients."""
