"""Lemmas as classes: a case rule, and an edit tree around the longest common substring."""

import json
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

# A leaf is [old, new]. A node is [prefix length, suffix length, prefix tree, suffix tree].
EditTree = list[Any]

_MAX_LENGTH = 100  # longer words are replaced whole, which keeps the search quick


def find_rule(form: str, lemma: str) -> str:
    """The rule, as JSON, that turns this form into its lemma."""
    if lemma == lemma.lower():
        rule = ["lower", _grow(form.lower(), lemma)]
    elif not form.startswith(lemma[:2]) and lemma == lemma.lower().capitalize():
        rule = ["title", _grow(form.lower(), lemma.lower())]
    else:
        rule = ["keep", _grow(form, lemma)]
    return json.dumps(rule, ensure_ascii=False, separators=(",", ":"))


def apply_rule(rule: str, form: str) -> str | None:
    """The lemma, or None where the rule does not fit the form."""
    case, tree = _parse(rule)
    lemma = _apply(tree, form if case == "keep" else form.lower())
    if not lemma:
        return None
    return lemma.capitalize() if case == "title" else lemma


_parse = lru_cache(maxsize=8192)(json.loads)


def _grow(old: str, new: str) -> EditTree:
    if old and old == new:
        return [0, 0, ["", ""], ["", ""]]
    if max(len(old), len(new)) > _MAX_LENGTH:
        return [old, new]
    at_old, at_new, size = SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
    if not size:
        return [old, new]
    prefix = _grow(old[:at_old], new[:at_new])
    suffix = _grow(old[at_old + size :], new[at_new + size :])
    return [at_old, len(old) - at_old - size, prefix, suffix]


def _apply(tree: EditTree, text: str) -> str | None:
    if len(tree) == 2:
        return tree[1] if text == tree[0] else None
    start, stop = tree[0], len(text) - tree[1]
    if start >= stop:
        return None
    prefix, suffix = _apply(tree[2], text[:start]), _apply(tree[3], text[stop:])
    if prefix is None or suffix is None:
        return None
    return prefix + text[start:stop] + suffix
