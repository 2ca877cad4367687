"""The items of a bulleted list, which start sentences in every language.

A network cannot always learn that: where a treebank's dashes are hyphens between spaces, a bullet
looks like a dash at the start of a wrapped line.
"""

import re

BULLETS = "*", "-", "•", "–", "+", "·"

# A line with a bullet, above another with the same. Its length is bounded so that both are in
# view, wherever a window of the text begins.
_TWO_ITEMS = re.compile(
    rf"^[ \t]{{0,40}}(?P<first>[{re.escape(''.join(BULLETS))}])[ \t].{{0,200}}\S[ \t]{{0,40}}\n"
    r"(?=[ \t]{0,40}(?P<second>(?P=first))[ \t])",
    re.MULTILINE,
)


def find_bullets(text: str) -> list[int]:
    """The place of each bullet that the line above or below repeats."""
    pairs = _TWO_ITEMS.finditer(text)
    return sorted({pair.start(item) for pair in pairs for item in ("first", "second")})
