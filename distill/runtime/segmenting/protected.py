"""Stretches of text that are one token in every language, whatever its treebank holds."""

import re
from functools import cache
from typing import NamedTuple

import regex

from distill.runtime.typography import CLOSING_QUOTE, OPENING_QUOTE

# The network sees each stretch as one of these characters.
ADDRESS, EMOJI = "\ue000", "\ue001"
_STAND_INS = {
    "address": ADDRESS,
    "emoji": EMOJI,
    "number": "0",
    "opening": OPENING_QUOTE,
    "closing": CLOSING_QUOTE,
}

_IN_URL = r"[^\s<>\"“”„«»‘’()\[\]{}|\u3000-\u303f\uff00-\uff20\p{Extended_Pictographic}]"
_URL_START = r"(?<![a-zA-Z0-9])(?i:[a-z]{2,9}://|www\.|mailto:)"
# A closing bracket belongs to a URL only after its opening one, and final punctuation never does.
_URL = rf"{_URL_START}(?:{_IN_URL}|\({_IN_URL}*\))+(?<![.,;:!?'…*])"
_NAME = r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9_]"
_EMAIL = rf"(?<!{_NAME}|[.+-]){_NAME}(?:{_NAME}|[.+'-])*+@(?:{_NAME}|[.-])*{_NAME}"
_MENTION = rf"(?<!{_NAME})[@#](?=[\p{{L}}_]){_NAME}+(?:[.@]{_NAME}+)*"
_EMOTICON = r"(?<![^\s\p{L}.!?])[:;][-']?[()DP](?=[\s.!?,]|$)"
_PICTURE = r"\p{Emoji_Presentation}|\p{Emoji}[\ufe0f\u20e3\p{Emoji_Modifier}]|[\u2600-\u27bf]"
_SWISS_NUMBER = r"(?<![\w.,'’])\d{1,3}(?:['’]\d{3})++(?:[.,]\d+)?(?!\d)"
_OPENING_PAIR = r"(?<!,),,(?![,\p{M}])|(?<!`)``(?![`\p{M}])"  # as in ,,Dutch'' and ``LaTeX''
_CLOSING_PAIR = r"(?<!')''(?!['\p{M}])"

# The patterns are slow, so they are tried only between spaces where one of these stands.
_CLUE = re.compile(
    r"[:;@#,'’`wW\u20e3\u2300-\u2bff\ufe0f\U0001f000-\U0001faff]"
    r"(?:(?<=[^:;,'’`wW])|(?<=[:;])\S|(?<=,),|(?<=')'|(?<=`)`|(?<=[wW]{3})\.|(?<=\d['’])\d)\S*"
)


class Protected(NamedTuple):
    start: int
    end: int
    stand_in: str


def find_protected(text: str) -> list[Protected]:
    """URLs, e-mail addresses, mentions, emoji, numbers like 2'000, and quotes like ,,these''."""
    found = []
    done = 0
    for clue in _CLUE.finditer(text):
        start = max(done, text.rfind(" ", done, clue.start()))
        for match in _pattern().finditer(text, start, clue.end()):
            found.append(Protected(match.start(), match.end(), _STAND_INS[match.lastgroup]))
        done = clue.end()
    return found


def is_address(form: str) -> bool:
    """Whether the whole word is a URL, an e-mail address, a mention or a hashtag."""
    return not form.isalpha() and find_protected(form) == [Protected(0, len(form), ADDRESS)]


@cache
def _pattern() -> regex.Pattern[str]:
    """Compiled on first use, so that a short text without any clue starts faster."""
    return regex.compile(
        rf"(?P<address>(?:{_URL}|{_EMAIL}|{_MENTION})\p{{M}}*)"
        rf"|(?P<emoji>(?={_PICTURE})\X|{_EMOTICON})"
        rf"|(?P<number>{_SWISS_NUMBER})"
        rf"|(?P<opening>{_OPENING_PAIR})|(?P<closing>{_CLOSING_PAIR})"
    )
