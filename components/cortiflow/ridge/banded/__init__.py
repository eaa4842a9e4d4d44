"""Two or more bands: each target's mix of bands is estimated, and only the size of its penalties is searched."""
