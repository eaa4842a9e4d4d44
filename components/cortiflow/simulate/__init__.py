"""Datasets with planted truth, written in the real layouts."""
