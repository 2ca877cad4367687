"""Sentences, CoNLL-U and scoring."""
