"""Choosing the entries of a dictionary that a lexicon keeps, and learning which to trust."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

from distill.data.dictionary import Dictionary
from distill.runtime.lemmas.counting import is_private
from distill.runtime.lemmas.dictionary import OTHER_RULES, HashedDictionary, are_several, entry_kind
from distill.runtime.lemmas.edit_trees import find_rule
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.word_list import WordList

_MOST_ENTRIES = 85_000  # of under three bytes each
_REGULAR_FORMS = 10  # a rule that this many of the treebank's forms take is one the network learns
_SEEN_FORMS = 3  # of one UPOS, for a kind of entry to have a trust of its own

_Lemmas = Mapping[str, set[str]]  # by case-folded form


class _Kind(NamedTuple):
    rule: str
    is_ambiguous: bool  # its form has other lemmas too


def with_dictionary(lexicon: Lexicon, dictionary: Dictionary) -> Lexicon:
    """A copy that has this dictionary, before any others."""
    lemmas = dictionary.lemmas_by_form()
    spellings = {form for _, form in dictionary.single_words()}
    # Looking up ignores case, so the name "Marie" finds the French verb's "marie".
    spellings |= set(map(str.capitalize, spellings))

    # By UPOS and kind of entry: how many the treebank's words have, and how many are right.
    n_given: dict[str, Counter[_Kind]] = defaultdict(Counter)
    n_right: dict[str, Counter[_Kind]] = defaultdict(Counter)
    n_forms: Counter[str] = Counter()  # by rule
    for upos, kind, is_right in _judged_entries(lemmas, spellings, lexicon):
        n_given[upos][kind] += 1
        n_right[upos][kind] += is_right
        n_forms[kind.rule] += is_right
    regular = {rule for rule, count in n_forms.items() if count >= _REGULAR_FORMS}
    hashed = HashedDictionary.of(
        dictionary.names,
        islice(_by_use(lemmas, lexicon.word_list, regular), _MOST_ENTRIES),
        {upos: _trust(n_given[upos], n_right[upos]) for upos in n_given},
    )
    return lexicon.with_fields(dictionaries=[hashed, *lexicon.dictionaries_unlike([hashed])])


def _judged_entries(
    lemmas: _Lemmas, spellings: set[str], lexicon: Lexicon
) -> Iterator[tuple[str, _Kind, bool]]:
    """Each entry for a word of the treebank: its UPOS, its kind, and whether the two agree."""
    for form in sorted(filter(lexicon.word_list.may_be_word, spellings)):
        own = sorted(lemmas.get(form.casefold(), ()))  # a Turkish i may change in capitals
        for upos in lexicon.tag_pairs:
            gold = [lemma.replace(lexicon.joiner, "") for lemma in lexicon.lemmas_of(form, upos)]
            if not gold:
                continue
            for lemma in own:
                kind = _Kind(find_rule(form.casefold(), lemma), are_several(own))
                yield upos, kind, lemma in gold


def _trust(n_given: Counter[_Kind], n_right: Counter[_Kind]) -> dict[str, float]:
    """Log-odds by kind of entry. The rules with few entries share theirs."""
    shares = {}
    for is_ambiguous in (False, True):
        kinds = [kind for kind in n_given if kind.is_ambiguous == is_ambiguous]
        rare = [kind for kind in kinds if n_given[kind] < _SEEN_FORMS]
        n_rare = sum(n_given[kind] for kind in rare)
        n_rare_right = sum(n_right[kind] for kind in rare)
        prior = (n_rare_right + 1) / (n_rare + 2)  # even odds where there are none
        shares[entry_kind(OTHER_RULES, is_ambiguous)] = prior
        for kind in kinds:
            if n_given[kind] >= _SEEN_FORMS:
                shares[entry_kind(*kind)] = (n_right[kind] + prior) / (n_given[kind] + 1)
    return {kind: round(math.log(share / (1 - share)), 1) for kind, share in shares.items()}


def _by_use(lemmas: _Lemmas, words: WordList, regular: set[str]) -> Iterator[tuple[str, str]]:
    """Forms with their rules, by how common the form is, and then its lemma.

    Regular forms that the corpus lacks come last, since the network gets most of them right.
    """
    frequency = cache(words.frequency)

    def rank(form: str) -> tuple[int, int, int, str]:
        return -words.frequency(form), -max(map(frequency, lemmas[form])), len(form), form

    last: list[tuple[str, str]] = []
    for form in sorted(lemmas, key=rank):
        if is_private("\t".join([form, *lemmas[form]])):
            continue
        rules = [find_rule(form, lemma) for lemma in sorted(lemmas[form])]
        entries = [(form, rule) for rule in rules]
        if words.frequency(form) or not regular.issuperset(rules):
            yield from entries
        else:
            last += entries
    yield from last
