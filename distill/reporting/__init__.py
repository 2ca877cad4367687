"""Measurements and tables."""
