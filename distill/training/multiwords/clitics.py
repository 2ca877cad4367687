"""Telling by a dictionary which words end in a clitic, and which only look so.

A small treebank has few such tokens. By their endings alone, Italian "parlo" would be cut as
"farlo" is, and Spanish "verte" would stay whole because the treebank has only "verlo".
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from unicodedata import normalize

import regex

from distill.data.dictionary import Dictionary
from distill.runtime.lemmas.counting import is_typo
from distill.runtime.segmenting.multiwords import rule_key
from distill.runtime.word_list import Case, WordList
from distill.ud.sentence import Sentence, Word

_HOST_ENDING = 2  # letters: "ar" and "do" in Spanish
_MIN_HOSTS = 2  # different ones, for an ending or a class of clitics to count
# Different first letters of a host's clitics. A verb's own forms show one or two: Spanish "charla"
# and "charlo" are not "char" with clitics, nor Italian "sorse" and "sorte" "sor" with them.
_MIN_INITIALS = 3
_LETTERS = regex.compile(r"\p{L}+")
_ACUTE = "\N{COMBINING ACUTE ACCENT}"


def words_by_dictionary(
    sentences: Sequence[Sentence], lines: Sequence[str], words: WordList, dictionary: Dictionary
) -> dict[str, list[str]]:
    """The words of each form of the corpus or the dictionary that seems to end in a clitic."""
    cutter = _Cutter(sentences, dictionary)
    if not cutter.clitics:
        return {}
    found = {}
    in_corpus = {rule_key(word) for word in set(_LETTERS.findall("\n".join(lines)))}
    for key in sorted(in_corpus | cutter.lemmas.keys()):
        if not key.endswith(cutter.clitics):
            continue
        case = words.usual_case(key)
        if case == Case.TITLE:
            found[key] = [key]
        elif cut := cutter.cut(key):
            if key in in_corpus:  # a dictionary may have many thousands that nobody uses
                found[key] = cut
        elif key in cutter.lemmas:
            found[key] = [key]
    return found


class _Cutter:
    def __init__(self, sentences: Sequence[Sentence], dictionary: Dictionary) -> None:
        cut = {
            rule_key(token.form): token.words
            for sentence in sentences
            for token in sentence.tokens
            if _is_verb_with_clitics(token.form, token.words)
        }
        hosts = {rule_key(host.form) for host, *_ in cut.values()}
        self._host_endings = tuple(_common(host[-_HOST_ENDING:] for host in hosts))
        # The treebank may have a clitic only on its own, before a verb.
        classes = _common(word.upos for _, *others in cut.values() for word in others)
        forms = {
            rule_key(word.form)
            for sentence in sentences
            for word in sentence.words
            if word.upos in classes and _is_like_clitic(word)
        }
        self.clitics = tuple(sorted(forms)) if self._host_endings else ()
        self.lemmas = dictionary.lemmas_by_form() if self.clitics else {}

    def cut(self, key: str) -> list[str] | None:
        """Into a verb and one or two clitics."""
        lasts = [clitic for clitic in self.clitics if key.endswith(clitic)]
        for first, last in product(["", *self.clitics], lasts):
            if not key.endswith(first + last):
                continue
            written = key.removesuffix(first + last)
            host = _without_stress(written)
            # A treebank of prose has no commands, such as "llámame". Their stress mark shows them,
            # and their lemma ends as a host does.
            verbs = [host, *self.lemmas.get(host, ())] if host != written else [host]
            if any(verb.endswith(self._host_endings) for verb in verbs) and self._is_host(
                host, key
            ):
                return [host, first, last] if first else [host, last]
        return None

    def _is_host(self, host: str, key: str) -> bool:
        """If the dictionary has the whole token, it must be a form of the same verb."""
        if key not in self.lemmas:
            return host in self.lemmas
        own = self.lemmas[key]
        if not own.isdisjoint(self.lemmas.get(host, ())):
            return True
        # A host may be no word on its own, as Italian "ridur" is not. Then it has many clitics.
        initials = {
            clitic[0]
            for clitic in self.clitics
            if not own.isdisjoint(self.lemmas.get(host + clitic, ()))
        }
        return len(initials) >= _MIN_INITIALS


def _is_verb_with_clitics(form: str, words: Sequence[Word]) -> bool:
    if len(words) == 1 or words[0].upos != "VERB" or any(map(is_typo, words)):
        return False
    spelled = "".join(word.form for word in words)
    return _without_stress(rule_key(spelled)) == _without_stress(rule_key(form))


def _is_like_clitic(word: Word) -> bool:
    return word.form.isalpha() and len(word.form) > 1 and not is_typo(word)


def _without_stress(text: str) -> str:
    """Spanish marks the stress that a clitic leaves in an odd place: "diciendo", "diciéndole"."""
    return normalize("NFC", normalize("NFD", text).replace(_ACUTE, ""))


def _common(values: Iterable[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count >= _MIN_HOSTS]
