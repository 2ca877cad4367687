"""A treebank's and a corpus's sentences, as the segmenter learns from them."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple
from unicodedata import category

from distill.data.treebank import Treebank
from distill.runtime.segmenting.tidy_text import tidy
from distill.runtime.segmenting.units import ByLetter
from distill.runtime.typography import APOSTROPHES
from distill.runtime.word_list import WordList
from distill.ud.samples import starts_paragraph
from distill.ud.sentence import Sentence

logger = logging.getLogger(__name__)

_CLOSING = frozenset(".,;:!?…%。、，！？؟،।")
_ENDS_IN_PUNCTUATION = re.compile(r"[^\w\s]$")
# Where a line that is a paragraph probably has a sentence end that it does not mark.
_INNER_END = re.compile(r"[^\W\d_]{4}[.!?؟।] [^\sa-zà-ÿ\d]|[。！？]\w")
_BEFORE_INNER_STOP = re.compile(r"(?<![^\s(])([^\W\d_]{2,6})\. ")
_MAX_PARAGRAPH_SHARE = 0.15  # of the lines, for a corpus to be taken as a sentence a line
_ENDS_IN_STOP = re.compile(r"[^\W_]\.$")
_CLEAR_MAJORITY = 0.75  # of a treebank's inner stops
# A treebank with this many inner stops teaches the rule by itself. A corpus helped a German one
# with under 150, and not an English one with some 500.
_ENOUGH_STOPS = 300


class Token(NamedTuple):
    form: str
    space: str  # what follows it


Tokens = list[Token]


@dataclass(frozen=True)
class Script:
    """How a treebank's text marks its words."""

    by_letter: ByLetter
    spaces_in_tokens: bool
    spaces_mark_words: bool  # all but a few, such as French "10 000"
    sentence_space: str  # between two sentences


def treebank_script(treebank: Treebank) -> Script:
    """Among many languages a space always ends a token, or words of unseen ones would be joined."""
    if treebank.is_multilingual:
        return Script(
            by_letter="unspaced",
            spaces_in_tokens=False,
            spaces_mark_words=False,
            sentence_space=" ",
        )
    return script_of(treebank.train)


def script_of(sentences: Sequence[Sentence]) -> Script:
    n_tokens = n_spaced = n_within_letters = n_with_space = 0
    for sentence in sentences:
        tokens = sentence.tokens
        n_tokens += len(tokens)
        n_with_space += sum(len(token.form.split()) > 1 for token in tokens)
        for token, following in pairwise(tokens):
            if token.space_after:
                n_spaced += 1
            elif category(token.form[-1])[0] in "LM" and following.form[0].isalpha():
                n_within_letters += 1
    by_letter = n_within_letters > 0.005 * n_tokens
    return Script(
        by_letter=by_letter,
        spaces_in_tokens=n_with_space > 0.0005 * n_tokens,
        spaces_mark_words=not by_letter and n_with_space < 0.02 * n_tokens,
        # A script with spaces between its phrases, as Thai has, has them between sentences too.
        sentence_space=" " if n_spaced > 0.05 * n_tokens else "",
    )


def is_tokenized(sentences: Sequence[Sentence]) -> bool:
    """Whether a space stands before most commas and full stops, as in no real text."""
    spaces = [
        token.space_after
        for sentence in sentences
        for token, following in pairwise(sentence.tokens)
        if following.form in _CLOSING
    ]
    return sum(spaces) > len(spaces) / 2


def treebank_paragraphs(sentences: Sequence[Sentence]) -> list[list[Tokens]]:
    """The sentences' tokens, in one paragraph unless the treebank marks them."""
    tokens = [
        [
            Token(tidy(token.form) or "_", " " if token.space_after else "")
            for token in sentence.tokens
        ]
        for sentence in sentences
    ]
    if is_tokenized(sentences):
        logger.warning(
            "The treebank has no SpaceAfter=No before most of its punctuation. The segmenter "
            "assumes that punctuation may attach to words as in English."
        )
        # Teach both styles: real text attaches punctuation, the treebank's own text does not.
        tokens[::2] = map(attach_punctuation, tokens[::2])
    paragraphs: list[list[Tokens]] = []
    for sentence, own in zip(sentences, tokens, strict=True):
        if starts_paragraph(sentence) or not paragraphs:
            paragraphs.append([])
        paragraphs[-1].append(own)
    return paragraphs


def corpus_sentences(lines: Sequence[str], train: Sequence[Sentence]) -> list[str]:
    """Those lines that can be trusted to be one whole sentence."""
    if _share_matching(_INNER_END, lines) > _MAX_PARAGRAPH_SHARE:
        lines = [line for line in lines if not _INNER_END.search(line)]
    # Where the treebank's sentences end in punctuation and most lines do not, those are fragments.
    punctuated = _share_matching(_ENDS_IN_PUNCTUATION, [sentence.text for sentence in train])
    if _share_matching(_ENDS_IN_PUNCTUATION, lines) < 0.7 * punctuated:
        return []
    return list(lines)


def abbreviations_in(sentences: Iterable[str], words: WordList) -> list[str]:
    """Each short word that often has a full stop within these sentences, with that stop."""
    counts = Counter(word for text in sentences for word in _BEFORE_INNER_STOP.findall(text))
    common = (word for word, count in counts.items() if count > 1)
    return [f"{word}." for word in common if words.may_abbreviate(word)]


def _share_matching(pattern: re.Pattern[str], texts: Sequence[str]) -> float:
    sample = texts[:: len(texts) // 5000 + 1]
    return sum(pattern.search(text) is not None for text in sample) / max(1, len(sample))


def attach_punctuation(tokens: Tokens) -> Tokens:
    """Guess the spaces of a treebank that does not record them."""
    spaces = [token.space for token in tokens]
    in_quotes = False
    for index, (form, _) in enumerate(tokens):
        if form == '"':
            in_quotes = opens = not in_quotes
            closes = not opens
        else:
            kind = category(form) if len(form) == 1 else ""
            is_elided = form[0].isalpha() and form[-1] in APOSTROPHES  # as Italian "l'" is
            opens = kind in ("Ps", "Pi") or form in ("¿", "¡") or is_elided
            closes = kind in ("Pe", "Pf") or _CLOSING.issuperset(form)
        if opens and index + 1 < len(tokens):
            spaces[index] = ""
        if closes and index:
            spaces[index - 1] = ""
    return [Token(token.form, space) for token, space in zip(tokens, spaces, strict=True)]


def should_learn_stops_from_corpus(sentences: Iterable[Tokens]) -> bool:
    """Whether a treebank mostly leaves inner full stops on their words, but has few of them.

    Many do, as in "ca. 3" and "3. Mai", and split off only the final one. A small treebank has too
    few abbreviations to teach that, but a corpus of whole sentences has enough.
    """
    n_kept = n_split = 0
    for sentence in sentences:
        n_kept += sum(_has_inner_stop(token, following) for token, following in pairwise(sentence))
        for word, stop, following in zip(sentence, sentence[1:], sentence[2:], strict=False):
            if stop.form == "." and not word.space:
                n_split += _has_inner_stop(Token(f"{word.form}.", stop.space), following)
    n_stops = n_kept + n_split
    return n_stops < _ENOUGH_STOPS and n_kept > _CLEAR_MAJORITY * n_stops


def stops_in(sentence: Tokens, start: int) -> Iterator[tuple[int, bool]]:
    """Each full stop's offset in the text, and whether it is a token: only the final one is.

    `sentence` is a corpus line, split at its spaces, that begins at the offset `start`.
    """
    for token, following in pairwise(sentence):
        if _has_inner_stop(token, following):
            yield start + len(token.form) - 1, False
        start += len(token.form) + len(token.space)
    if _ENDS_IN_STOP.search(sentence[-1].form):
        yield start + len(sentence[-1].form) - 1, True


def _has_inner_stop(token: Token, following: Token) -> bool:
    is_before_word = bool(token.space) and following.form[0].isalnum()
    return is_before_word and _ENDS_IN_STOP.search(token.form) is not None
