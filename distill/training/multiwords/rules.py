"""Learn from a treebank which tokens stand for several words."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from distill.data.dictionary import Dictionary
from distill.runtime.segmenting.multiwords import (
    LONGEST_ENDING,
    MultiwordRules,
    TokenSplitter,
    cut_lengths,
    rule_key,
)
from distill.runtime.word_list import NO_WORD_LIST, Case, WordList
from distill.training.multiwords.ambiguity import learn_ambiguous_tokens
from distill.training.multiwords.clitics import words_by_dictionary
from distill.training.multiwords.typos import doubtful_typos
from distill.ud.sentence import Sentence, Token

_MIN_STEMS = 2  # an ending is trusted once this many different tokens are cut at it,
_MIN_PRECISION = 0.65  # and this share of all different tokens that have it
_STEM_CONTEXT = 8  # letters of the stem that an ending may include, as in Italian "-ar|lo"


def learn_multiword_rules(
    sentences: Iterable[Sentence],
    word_list: WordList = NO_WORD_LIST,
    lines: Sequence[str] = (),
    dictionary: Dictionary | None = None,
) -> MultiwordRules:
    """A corpus and a dictionary add what the treebank is too small to show."""
    sentences = list(sentences)
    if not any(sentence.multiword_tokens for sentence in sentences):
        return MultiwordRules({}, {})
    ambiguous = learn_ambiguous_tokens(sentences, lines, word_list)
    usual = _usual_words(sentences, always_split={key for own in ambiguous for key in own.tokens})
    for key, words in usual.items():
        # An abbreviation stands for many things: German "z." for "zum", "zur" or a first name.
        if key.endswith(".") and "".join(words) != key:
            usual[key] = [key]
    for key in doubtful_typos(sentences, lines):
        if len(usual[key]) > 1:
            del usual[key]
    if dictionary:
        usual = words_by_dictionary(sentences, lines, word_list, dictionary) | usual
    for key, words in _contractions_by_analogy(sentences).items():
        if key not in usual and word_list.usual_case(key) == Case.LOWER:
            usual[key] = words
    by_ending = MultiwordRules({}, _safe_endings(usual))
    # The tokens that their ending explains are left out, since many of them are names.
    tokens = {key: words for key, words in usual.items() if not _gives_words(by_ending, key, words)}
    return MultiwordRules(tokens, by_ending.endings, ambiguous)


def _contractions_by_analogy(sentences: Sequence[Sentence]) -> dict[str, list[str]]:
    """As German "beim" is "bei dem", any preposition with "m" may be that preposition and "dem".

    Several prepositions must show the pattern. A longer ending would spell other words, as "contro"
    and "lla" do in Italian, and so would a preposition of one letter.
    """
    prepositions = set()
    stems: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)  # by ending and other words
    for token in (token for sentence in sentences for token in sentence.tokens):
        if token.words[0].upos != "ADP" or "Foreign=Yes" in token.words[0].feats:
            continue
        key, (stem, *others) = rule_key(token.form), (rule_key(word.form) for word in token.words)
        if len(stem) > 1:
            prepositions.add(stem)
        ending = key[-1]
        if others and key == stem + ending and ending != "".join(others):
            stems[ending, *others].add(stem)
    return {
        stem + ending: [stem, *others]
        for (ending, *others), seen in stems.items()
        if len(seen) >= _MIN_STEMS
        for stem in sorted(prepositions)
    }


def _gives_words(rules: MultiwordRules, key: str, words: list[str]) -> bool:
    return list(map(rule_key, rules.split(key) or [key])) == words


def corrected_multiword_rules(
    rules: MultiwordRules, sentences: Sequence[Sentence]
) -> MultiwordRules:
    """The rules, changed for each token that a user's sentences mostly split in another way."""
    usual = _usual_words(sentences)
    endings = _safe_endings(usual) | rules.endings
    splitter = TokenSplitter(replace(rules, endings=endings))
    n_right: Counter[str] = Counter()
    n_wrong: Counter[str] = Counter()
    for tokens in (sentence.tokens for sentence in sentences):
        splits = splitter.split_sentence([token.form for token in tokens])
        for token, words in zip(tokens, splits, strict=True):
            if list(map(rule_key, words or [token.form])) == _keys_of_words(token):
                n_right[rule_key(token.form)] += 1
            else:
                n_wrong[rule_key(token.form)] += 1
    changed = {key: words for key, words in usual.items() if n_wrong[key] > n_right[key]}
    ambiguous = [
        replace(own, tokens=[key for key in own.tokens if key not in changed])
        for own in rules.ambiguous
    ]
    return MultiwordRules(rules.tokens | changed, endings, ambiguous)


def _keys_of_words(token: Token) -> list[str]:
    return [rule_key(word.form) for word in token.words]


def _usual_words(
    sentences: Iterable[Sentence], always_split: Container[str] = ()
) -> dict[str, list[str]]:
    """The commonest words of each token, which for some must be several."""
    counts: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for sentence in sentences:
        for token in sentence.tokens:
            key = rule_key(token.form)
            if len(token.words) > 1 or key not in always_split:
                counts[key][tuple(_keys_of_words(token))] += 1
    return {key: list(analyses.most_common(1)[0][0]) for key, analyses in counts.items()}


def _safe_endings(usual: dict[str, list[str]]) -> dict[str, list[int]]:
    cuts: Counter[tuple[str, tuple[int, ...]]] = Counter()
    for key, words in usual.items():
        if len(words) > 1 and (all_lengths := cut_lengths(key, words)):
            shortest, lengths = len(key) - all_lengths[0], tuple(all_lengths[1:])
            longest = min(shortest + _STEM_CONTEXT, len(key) - 1, LONGEST_ENDING)
            cuts.update((key[-length:], lengths) for length in range(shortest, longest + 1))
    seen = Counter(
        key[-length:] for key in usual for length in range(1, min(len(key), LONGEST_ENDING + 1))
    )
    safe = {
        ending: list(lengths)
        for (ending, lengths), count in cuts.items()
        if count >= _MIN_STEMS and count >= _MIN_PRECISION * seen[ending]
    }
    # An ending adds nothing if it cuts as it does without its first letter.
    return {ending: lengths for ending, lengths in safe.items() if safe.get(ending[1:]) != lengths}
