"""Token extensions for the annotation that spaCy has no attribute for.

- `token._.ud_confidence`: how likely its head and label are right.
- `token._.ud_enhanced`: its enhanced edges, as pairs of a head token and a label.
- `token._.ud_words`: the words of a token that stands for several, as "zum" does for "zu dem".

spaCy stores a value under its token's first character, so a merged token would show its first
part's. The getters find the part nearest the root instead, whose head spaCy gives it too.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from spacy.tokens import Doc, Token

_OF_ANALYSIS = ("ud_confidence", "ud_depth", "ud_edge_offsets")


def register_extensions() -> None:
    if Token.has_extension("ud_enhanced"):
        return
    for name in ("ud_depth", "ud_edge_offsets"):
        Token.set_extension(name, default=None, force=True)
    for name, getter in (("ud_confidence", _confidence), ("ud_words", _words)):
        Token.set_extension(name, getter=getter, setter=partial(_store, name), force=True)
    Token.set_extension("ud_enhanced", getter=_enhanced_edges)


def set_analysis(
    token: Token, *, confidence: float | None, depth: int, edges: Iterable[tuple[Token, str]]
) -> None:
    """A head is kept as a distance in characters, which survives saving, slicing and merging."""
    stored, start = token.doc.user_data, token.idx
    stored[_key("ud_confidence", start)] = confidence
    stored[_key("ud_depth", start)] = depth
    stored[_key("ud_edge_offsets", start)] = [(head.idx - start, label) for head, label in edges]


def forget_analysis(doc: Doc) -> None:
    """Tokens that were merged since an earlier parse have left values behind."""
    for key in list(doc.user_data):
        if isinstance(key, tuple) and len(key) == 4 and key[1] in _OF_ANALYSIS:
            del doc.user_data[key]


def stored_words(token: Token) -> Sequence[str] | None:
    """The words that were set for this token. None if it has since been merged with others."""
    words = token.doc.user_data.get(_key("ud_words", token.idx))
    return words if words and " " not in token.text else None  # no multiword token has a space


def _key(name: str, start: int) -> Any:
    """Where spaCy keeps a token's extension in `user_data`, and finds it to slice or save."""
    return "._.", name, start, None


def _store(name: str, token: Token, value: Any) -> None:
    token.doc.user_data[_key(name, token.idx)] = value


def _start_of_top_part(token: Token) -> int:
    depths = {
        start: depth
        for start in range(token.idx, token.idx + len(token))
        if (depth := token.doc.user_data.get(_key("ud_depth", start))) is not None
    }
    return min(depths, key=depths.__getitem__, default=token.idx)


def _confidence(token: Token) -> float | None:
    return token.doc.user_data.get(_key("ud_confidence", _start_of_top_part(token)))


def _words(token: Token) -> tuple[str, ...] | None:
    """Always a tuple, though saving turns it into a list, and so does `n_process`."""
    words = stored_words(token)
    return tuple(words) if words and len(words) > 1 else None


def _enhanced_edges(token: Token) -> list[tuple[Token, str]]:
    doc, own_start = token.doc, _start_of_top_part(token)
    edges = []
    for offset, label in doc.user_data.get(_key("ud_edge_offsets", own_start)) or ():
        start = own_start + offset
        if not 0 <= start < doc[-1].idx + len(doc[-1]):  # a slice may lack the head
            continue
        head = doc.char_span(start, start + 1, alignment_mode="expand")
        if not head or (head[0] == token and not label.startswith("ROOT")):  # within the token
            continue
        if (head[0], label) not in edges:  # two heads may have been merged
            edges.append((head[0], label))
    return edges
