"""Responses and regressors, aligned row by row."""
