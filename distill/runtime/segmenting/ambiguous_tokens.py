"""Tokens that are one word in some sentences and several in others, as French "des" is."""

from collections.abc import Sequence
from dataclasses import dataclass

_ENDING_LENGTHS = 1, 2, 3


@dataclass(frozen=True)
class AmbiguousTokens:
    """Tokens with the same two readings, and what their neighbours say about which one holds."""

    tokens: list[str]
    weights: dict[str, float]  # by feature: the log-odds of several words

    def is_split(self, keys: Sequence[str], index: int) -> bool:
        return sum(self.weights.get(feature, 0) for feature in features_at(keys, index)) > 0


def features_at(keys: Sequence[str], index: int) -> list[str]:
    """Each is a place and a text. `keys` are the tokens of one sentence, as `rule_key` has them."""

    def key_at(place: int) -> str:
        return keys[place] if 0 <= place < len(keys) else ""

    return [
        f"token {keys[index]}",
        f"earlier {key_at(index - 2)}",
        *neighbour_features("before", key_at(index - 1)),
        *neighbour_features("after", key_at(index + 1)),
    ]


def neighbour_features(place: str, key: str) -> list[str]:
    """A word's endings tell much of its class, also where the word itself was never seen."""
    endings = [f"{place} -{key[-length:]}" for length in _ENDING_LENGTHS if len(key) > length]
    return [f"{place} {key}", *endings]
