"""Marks that are written in several ways and mean the same."""

APOSTROPHES = "'’‘‚‛ʼ´‹›"  # and single quotation marks
DOUBLE_QUOTES = '"“”„‟«»'
# As in Dutch ,,so'' and in LaTeX's ``so''. Russian-GSD has the closing pair escaped for HTML.
QUOTE_PAIRS = (",,", "''", "``", "&#39;&#39;")
OPENING_QUOTE, CLOSING_QUOTE = "„", "”"  # the others open in one language and close in another
HYPHENS = "-‐‑"
DASHES = "—–―‒"
ELLIPSIS = "…"
SOFT_HYPHEN = "\xad"
INVISIBLE = SOFT_HYPHEN + "\u200b\u2060\ufeff"  # with the zero-width space and the word joiners
LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆĲĳﬓﬔﬕﬖﬗ"

# For the module `regex`: a letter of a script that is written without spaces.
UNSPACED_LETTER = (
    r"[\p{L}&&[\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}\p{Yi}\p{Line_Break=Complex_Context}]]"
)

_FIRST_OF_ITS_KIND = {
    mark: kind[0] for kind in (APOSTROPHES, DOUBLE_QUOTES, HYPHENS, DASHES) for mark in kind
}


def plain_character(character: str) -> str:
    """One character for all that differ only in case or typography. Every digit is 0."""
    if character.isdecimal():
        return "0"
    if character == "ς":  # lower-casing gives this sigma only at the end of a word
        return "σ"
    return _FIRST_OF_ITS_KIND.get(character) or character.lower()[0]
