"""Telling a misspelled multiword token from an ordinary word with the same letters."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from distill.runtime.segmenting.multiwords import rule_key
from distill.ud.misc import misc_value
from distill.ud.sentence import Sentence

# In English text, "won't" is eight times as common as "wont", and "let's" four times as "lets".
_MIN_RATIO = 5
_SPELLING = re.compile(r"\w+(?:'\w+)*")


def doubtful_typos(sentences: Sequence[Sentence], lines: Sequence[str]) -> list[str]:
    """The keys of misspelled multiword tokens that may well be words in their own right.

    A treebank may have "plumbers" only as a slip for "plumber's". A mere slip, as "dont" is, is
    far rarer than its correct spelling.
    """
    meant = {}
    for token in (token for sentence in sentences for token in sentence.tokens):
        corrected = [misc_value(word.misc, "CorrectForm") for word in token.words]
        if len(token.words) > 1 and any(corrected):
            forms = (form or word.form for form, word in zip(corrected, token.words, strict=True))
            meant[rule_key(token.form)] = rule_key("".join(forms))
    if not meant:
        return []
    texts = chain((sentence.text for sentence in sentences), lines)
    counts = Counter(key for text in texts for key in _SPELLING.findall(rule_key(text)))
    return [key for key, right in meant.items() if counts[right] < _MIN_RATIO * max(1, counts[key])]
