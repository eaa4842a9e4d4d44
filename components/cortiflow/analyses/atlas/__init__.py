"""Semantic axes from one model of all subjects together (Zhang et al., 2026)."""
