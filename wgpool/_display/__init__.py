"""How wgpool's objects look in a notebook. Imported on first display, and needs no optional package."""
