"""Checking a past run: its files, what it was made from, and whether it comes out the same again."""
