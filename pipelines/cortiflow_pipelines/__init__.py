"""Decides which tasks a study needs, and where they run."""
