"""Whether a full stop belongs to the word before it, as in "ca. 3" and "3. Mai".

Many treebanks leave it there within a sentence, and make it a token only at the end. A small one
has too few abbreviations to teach that, but a corpus of whole sentences has enough.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from distill.training.segmenter.examples import Token, Tokens

_ENDS_IN_STOP = re.compile(r"[^\W_]\.$")
_CLEAR_MAJORITY = 0.75  # of a treebank's inner stops
# A treebank with this many inner stops teaches the rule by itself. A corpus helped a German one
# with under 150, and not an English one with some 500.
_ENOUGH_STOPS = 300


def should_learn_stops_from_corpus(sentences: Iterable[Tokens]) -> bool:
    """Whether a treebank mostly leaves inner stops with their words, but has few of them."""
    n_kept = n_split = 0
    for sentence in sentences:
        n_kept += sum(_has_inner_stop(token, following) for token, following in pairwise(sentence))
        for word, stop, following in zip(sentence, sentence[1:], sentence[2:], strict=False):
            if stop.form == "." and not word.space:
                n_split += _has_inner_stop(Token(f"{word.form}.", stop.space), following)
    n_stops = n_kept + n_split
    return n_stops < _ENOUGH_STOPS and n_kept > _CLEAR_MAJORITY * n_stops


def stops_in(sentence: Tokens, start: int) -> Iterator[tuple[int, bool]]:
    """Each stop's place, and whether the rule makes it a token.

    Args:
        sentence: One of a corpus, cut at its spaces.
        start: Its place in the text.
    """
    for token, following in pairwise(sentence):
        if _has_inner_stop(token, following):
            yield start + len(token.form) - 1, False
        start += len(token.form) + len(token.space)
    if _ENDS_IN_STOP.search(sentence[-1].form):
        yield start + len(sentence[-1].form) - 1, True


def _has_inner_stop(token: Token, following: Token) -> bool:
    is_before_word = bool(token.space) and following.form[0].isalnum()
    return is_before_word and _ENDS_IN_STOP.search(token.form) is not None
