"""How long a sentence, a token and a letter with its marks may be."""

import regex

from distill.base.errors import InputError
from distill.runtime.typography import UNSPACED_LETTER

MAX_TOKEN_CHARACTERS = 10_000
MAX_MARKS = 1000  # on one letter; the time to normalize them grows with the square of their number

# In a script that is written without spaces, a long stretch between two spaces is ordinary text.
_IN_TOKEN = rf"[^\s\x1c-\x1f{UNSPACED_LETTER}]"
# The look behind makes each stretch be tried once, and not from each of its characters.
# Few texts need these patterns, so they are compiled on first use.
_LONG_STRETCH = rf"(?V1)(?<!{_IN_TOKEN}){_IN_TOKEN}{{{MAX_MARKS + 1},}}"
_MANY_MARKS = rf"(?<!\p{{M}})\p{{M}}{{{MAX_MARKS + 1}}}"


def check_text(text: str) -> None:
    """Refuse text with a token or a run of combining marks that is past its limit."""
    if len(text) <= MAX_MARKS:
        return
    # A stretch that is too long covers a whole block. Looking for those spares the slow search.
    block = MAX_MARKS // 2
    if all(" " in text[start : start + block] for start in range(0, len(text) - block, block)):
        return
    for stretch in regex.finditer(_LONG_STRETCH, text):
        if regex.search(_MANY_MARKS, stretch[0]):
            raise InputError(f"a letter has more than {MAX_MARKS:,} combining marks; remove them")
        if len(stretch[0]) > MAX_TOKEN_CHARACTERS:
            raise InputError(
                f"the token {stretch[0][:20]!r}... has more than {MAX_TOKEN_CHARACTERS:,} "
                "characters; remove it or break it up with spaces"
            )


def too_long(max_words: int) -> InputError:
    return InputError(
        f"the sentence has more than {max_words:,} words; split it or raise the limit"
    )
