"""The student of a language that the encoder never read, which soon knows more than its teacher."""

from collections.abc import Collection, Iterable
from typing import Any

from distill.formats.recipes import StudentRecipe

# Chosen on Maltese dev; docs/experiments.md has what each part gives.
_SETTINGS = {
    "vocabulary": "trained",  # the encoder's pieces are a few letters long, and mean nothing
    "embedding_learning_rate": 3e-2,
    "layer_loss": 4.0,
    "gold_weight": 1.0,
    "recombine": True,
    "piece_dropout": 0.15,
    "self_training": 0.65,
    "batch_pieces": 600,  # smaller, since a trained vocabulary cuts words into fewer pieces
}
_PIECES_BEYOND_CHARACTERS = 3000


def for_unread_language(
    recipe: StudentRecipe, words: Iterable[str], *, adjustable: Collection[str]
) -> StudentRecipe:
    """A recipe that relies on gold trees and text. Only `adjustable` keys change."""
    changes: dict[str, Any] = {key: _SETTINGS[key] for key in _SETTINGS if key in adjustable}
    if "vocabulary" in changes and "vocab" in adjustable:
        changes["vocab"] = len(set("".join(words))) + _PIECES_BEYOND_CHARACTERS
    return recipe.model_copy(update=changes)
