"""A run from start to end, and what is done with it afterwards."""
