"""Initializing a student from its teacher or from a larger student, by ridge regression."""
