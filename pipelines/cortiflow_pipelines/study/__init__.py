"""The study file: reading it, its reference, and writing a first one."""
