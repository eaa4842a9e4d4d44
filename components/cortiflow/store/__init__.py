"""Content-keyed artifacts and run records."""
