"""Scores, noise ceilings and significance."""
