"""Adapting a finished parser to the sentences that a user has corrected."""
