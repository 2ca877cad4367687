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
        *features_before(key_at(index - 2), key_at(index - 1)),
        *_neighbour_features("after", key_at(index + 1)),
    ]


def features_before(earlier: str, previous: str) -> list[str]:
    return [f"earlier {earlier}", *_neighbour_features("before", previous)]


def _neighbour_features(place: str, key: str) -> list[str]:
    """A word's endings tell much of its class, also where the word itself was never seen."""
    endings = [f"{place} -{key[-length:]}" for length in _ENDING_LENGTHS if len(key) > length]
    return [f"{place} {key}", *endings]
