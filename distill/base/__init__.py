"""Errors, files, recipes and folder formats."""
