"""Telling tuning from noise: each subject's signal, its errors, and the tests that rest on them."""
