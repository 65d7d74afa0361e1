"""`explain`, `profile`, and the displays for notebooks."""
