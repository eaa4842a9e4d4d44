"""Devices, the memory budget, target tiles and the large matrix operations."""
