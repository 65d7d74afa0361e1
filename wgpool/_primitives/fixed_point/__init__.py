"""Binary dilation or erosion, repeated until nothing changes."""
