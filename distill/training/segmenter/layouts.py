"""Data augmentation for the segmenter: wrapped lines, lists, headings, capitals and odd marks.

Treebanks hold none of that, so it is added at random. Every token and sentence end stays known.
"""

import random
from collections.abc import Iterable, Sequence
from itertools import pairwise

from distill.runtime.segmenting.lists import BULLETS
from distill.runtime.typography import CLOSING_QUOTE, DOUBLE_QUOTES, OPENING_QUOTE
from distill.training.segmenter.examples import Token, Tokens

_FINAL_MARKS = ".!?。"
_NUMBERINGS = "{}.", "{}.", "{})", "({})"
_CURRENCIES = "€$£¥"
_WIDE_MARKS = "。！？"  # no space follows them, also among languages that have spaces
_CLITIC = "'s"
_EMOJI = "🙂"  # the network sees all emoji alike, and all addresses
_ADDRESS = "www.example.org"


class Augmenter:
    def __init__(
        self,
        rng: random.Random,
        sentence_space: str,
        abbreviations: Sequence[str],
        *,
        adds_clitics: bool = False,
    ) -> None:
        """`adds_clitics` is for a treebank that does not show how to cut a word with `'s`."""
        self._adds_clitics = adds_clitics
        self._abbreviations = abbreviations
        self._rng = rng
        self._sentence_space = sentence_space

    def paragraph(self, sentences: Sequence[Tokens]) -> list[Tokens]:
        """Changed copies of the sentences. The space after the last is left to the caller."""
        rng = self._rng
        augmented = [self._perturbed(list(sentence)) for sentence in sentences]
        if self._sentence_space and rng.random() < 0.06:
            self._insert_short_answer(augmented)
        layout = rng.random()
        if layout < 0.07:
            augmented = self._as_list(augmented)
        elif layout < 0.14:
            augmented = [_followed_by(sentence, "\n") for sentence in augmented]
        elif layout < 0.22:
            augmented.insert(0, self._heading(rng.choice(sentences)))
        if rng.random() < 0.25:
            _wrap(augmented, width=rng.choice([rng.randint(30, 110), rng.randint(60, 80)]))
        elif rng.random() < 0.06:
            self._break_lines_early(augmented)
        case = rng.random()
        if case < 0.05:
            return [[Token(form.upper(), space) for form, space in tokens] for tokens in augmented]
        if case < 0.07:
            return [[Token(form.lower(), space) for form, space in tokens] for tokens in augmented]
        return augmented

    def _break_lines_early(self, sentences: list[Tokens]) -> None:
        """As in verse, or in a narrow column. The small letter shows that the sentence goes on."""
        for sentence in sentences:
            for index, (token, following) in enumerate(pairwise(sentence)):
                if token.space and following.form.islower() and self._rng.random() < 0.25:
                    sentence[index] = token._replace(space="\n")

    def _perturbed(self, sentence: Tokens) -> Tokens:
        rng = self._rng
        space = "" if sentence[-1].form[-1] in _WIDE_MARKS else self._sentence_space
        kind = rng.random()
        if kind < 0.01 and sentence[-1].form[-1] in _FINAL_MARKS:
            space = "" if space else " "
        elif kind < 0.02:
            sentence = [*_followed_by(sentence, rng.choice(["", " "])), Token(_EMOJI, "")]
        elif kind < 0.08:
            self._insert_rare_marks(sentence)
        elif kind < 0.13:
            self._change_case(sentence)
        elif kind < 0.17:
            sentence = self._quoted(sentence)
        elif kind < 0.21:
            self._insert_abbreviation(sentence)
        elif kind < 0.22:
            sentence = self._ending_in_a_letter(sentence)
        elif kind < 0.25:
            sentence = _ending_in(sentence, str(rng.randint(0, rng.choice([9, 31, 200]))))
        elif kind < 0.27:
            self._insert_footnotes(sentence)
        elif kind < 0.28:
            self._insert_clitic(sentence)
        elif kind < 0.285:  # as hashtags end a post
            sentence = _followed_by(sentence, " ") + [Token(_ADDRESS, " ")] * rng.randint(2, 5)
        elif kind < 0.38:
            self._abbreviate_possessor(sentence)
        return _followed_by(sentence, space)

    def _insert_short_answer(self, sentences: list[Tokens]) -> None:
        """A sentence of one word, such as "No." It comes after a question if there is one."""
        rng = self._rng
        word = rng.choice(sentences)[0].form.rstrip(",")
        if not (word.isalpha() and word.istitle() and len(word) > 1):
            return
        questions = [at for at, tokens in enumerate(sentences) if tokens[-1].form.endswith("?")]
        at = rng.choice(questions or range(len(sentences)))
        if sentences[at][-1].form[-1] in _FINAL_MARKS:
            sentences.insert(at + 1, [Token(word, ""), Token(".", " ")])

    def _insert_abbreviation(self, sentence: Tokens) -> None:
        """Before a number, or a title before a name. Text has too few of the rarer ones."""
        if not self._abbreviations:
            return
        abbreviation = self._rng.choice(self._abbreviations)
        places = [
            index
            for index, (form, _) in enumerate(sentence[1:], 1)
            if sentence[index - 1].space
            and (form[0].isdigit() or (form.istitle() and abbreviation.istitle()))
        ]
        if places:
            index = self._rng.choice(places)
            modifier = self._rng.choice(sentence).form
            if sentence[index].form[0].isdigit() and modifier.isalpha() and modifier.istitle():
                abbreviation = modifier + abbreviation.lower()  # it may end a compound
            is_first = abbreviation.istitle() and self._rng.random() < 0.3
            sentence[0 if is_first else index : index] = [Token(abbreviation, " ")]

    def _ending_in_a_letter(self, sentence: Tokens) -> Tokens:
        """As in "plan B.", which only the next word tells from an initial."""
        last_word = _without_final_mark(sentence)[-1].form
        if not last_word.islower():
            return sentence
        return _ending_in(sentence, self._rng.choice(last_word).upper())

    def _insert_footnotes(self, sentence: Tokens) -> None:
        """A number in brackets belongs to what stands before it, also after a full stop."""
        rng = self._rng
        places = [index for index, token in enumerate(sentence[:-1]) if token.space]
        if not (self._sentence_space and places and sentence[-1].form[-1] in f'{_FINAL_MARKS}"”'):
            return
        last = len(sentence) - 1  # it comes first, so that the other index still holds
        choices = [[last], [last], [rng.choice(places)], [last, rng.choice(places)]]
        for index in rng.choice(choices):
            form, space = sentence[index]
            footnote = [Token("[", ""), Token(str(rng.randint(1, 60)), ""), Token("]", space)]
            sentence[index : index + 1] = Token(form, rng.choice(["", " "])), *footnote

    def _insert_clitic(self, sentence: Tokens) -> None:
        index = self._rng.randrange(len(sentence))
        form, space = sentence[index]
        if self._adds_clitics and form.isalpha() and (form.islower() or not index):
            sentence[index : index + 1] = Token(form, ""), Token(_CLITIC, space)

    def _abbreviate_possessor(self, sentence: Tokens) -> None:
        """As in "the E.U.'s", where the last full stop ends neither the token nor the sentence."""
        for index, (form, space) in enumerate(sentence[1:], 1):
            name = form.removesuffix(_CLITIC)
            if name != form and name.isalpha() and name.istitle() and len(name) > 2:
                sentence[index] = Token(f"{name[0]}.{name[1].upper()}.{_CLITIC}", space)

    def _quoted(self, sentence: Tokens) -> Tokens:
        """In marks that show which opens, even where spaces stand on both sides of them."""
        space = self._rng.choice(["", " "])
        if any(mark in token.form for token in sentence for mark in DOUBLE_QUOTES):
            return sentence
        if sentence[-1].form[-1] not in _FINAL_MARKS:
            return sentence
        closed = [*_followed_by(sentence, space), Token(CLOSING_QUOTE, "")]
        return [Token(OPENING_QUOTE, space), *closed]

    def _insert_rare_marks(self, sentence: Tokens) -> None:
        """Between two words, put marks that a treebank may lack."""
        rng = self._rng
        places = [
            index
            for index, token in enumerate(sentence[:-1])
            if token.form[-1].isalnum() and sentence[index + 1].form[0].isalnum()
        ]
        if not places:
            return
        index = rng.choice(places)
        form, space = sentence[index]
        around = rng.choice(["", " "])
        number = str(rng.randint(1, 200))
        clock_time = f"{rng.randint(0, 23)}:{rng.randint(0, 59):02}"
        quoted = [Token("'", ""), Token(sentence[index + 1].form, ""), Token("'", space)]
        sentence[index : index + 1] = rng.choice(
            [
                [Token(form, space), *quoted],
                [Token(form, around), Token("—", around)],
                [Token(form, space), Token(number, ""), Token("–", ""), Token(number, space)],
                [Token(form, rng.choice(["", "", " "])), Token("…", space)],
                [Token(form, around), Token(_EMOJI, space)],
                [Token(form, " "), Token(_ADDRESS, " ")],
                [Token(form, " "), Token(clock_time, " ")],
                [Token(form, space), Token(rng.choice(_CURRENCIES), ""), Token(number, space)],
            ]
        )

    def _change_case(self, sentence: Tokens) -> None:
        """Capitals within a sentence, as in contracts and titles, start no new one."""
        change = self._rng.choice([str.upper, str.capitalize, str.capitalize])
        for index, (form, space) in enumerate(sentence):
            if self._rng.random() < 0.25 and form.islower():
                sentence[index] = Token(change(form), space)

    def _heading(self, sentence: Tokens) -> Tokens:
        rng = self._rng
        start = rng.choice([0, rng.randrange(len(sentence))])
        words = _without_final_mark(sentence[start : start + rng.randint(1, 6)])
        words[0] = words[0]._replace(form=words[0].form[0].upper() + words[0].form[1:])
        if rng.random() < 0.2:
            words = [*_followed_by(words[:2], " "), Token(str(rng.randint(1, 20)), "")]
        if rng.random() < 0.3:
            words = [Token(form[0].upper() + form[1:], space) for form, space in words]
        return _followed_by(words, "\n")

    def _as_list(self, sentences: list[Tokens]) -> list[Tokens]:
        rng = self._rng
        marker = rng.choice(rng.choice([BULLETS, _NUMBERINGS]))
        is_bare = rng.random() < 0.5
        lines = []
        if rng.random() < 0.5:
            introduction = _followed_by(_without_final_mark(rng.choice(sentences)), "")
            lines.append([*introduction, Token(":", "\n")])
        for number, item in enumerate(sentences, rng.choice([1, 1, rng.randint(2, 12)])):
            if is_bare:
                item = _without_final_mark(item[: rng.randint(2, 20)])
            lines.append([Token(marker.format(number), " "), *_followed_by(item, "\n")])
        return lines


def _ending_in(sentence: Tokens, form: str) -> Tokens:
    """With this token before its full stop, if it has one after a word."""
    bare = _without_final_mark(sentence)
    if not (sentence[-1].form.endswith(".") and bare[-1].form.isalpha()):
        return sentence
    return [*_followed_by(bare, " "), Token(form, ""), Token(".", "")]


def has_clitics(sentences: Iterable[Tokens]) -> bool:
    """Whether any token is a word in lower case with `'s`."""
    forms = (form.replace("’", "'") for sentence in sentences for form, _ in sentence)
    return any(form.endswith(_CLITIC) and form[0].islower() for form in forms)


def cut_short(sentence: Tokens, rng: random.Random) -> Tokens:
    """Its first few words and its final mark, or all of it if it has no such words or mark."""
    words, mark = sentence[: rng.randint(2, 4)], sentence[-1].form[-1]
    if mark not in _FINAL_MARKS or not all(word.form[-1].isalnum() for word in words):
        return sentence
    return [*_followed_by(words, ""), Token(mark, "")]


def with_initials(sentence: Tokens, rng: random.Random) -> Tokens:
    """With one or two before a name, if it has one. Text of single sentences has hardly any."""
    names = [
        index
        for index, (before, token) in enumerate(pairwise(sentence), 1)
        if before.form.isalpha() and before.form.islower() and token.form.istitle()
    ]
    if not names:
        return sentence
    letters = [form[0].upper() for form, _ in sentence if form[0].isalpha()]
    initials = [Token(f"{letter}.", " ") for letter in rng.choices(letters, k=rng.randint(1, 2))]
    index = rng.choice(names)
    return [*sentence[:index], *initials, *sentence[index:]]


def _followed_by(sentence: Tokens, space: str) -> Tokens:
    return [*sentence[:-1], sentence[-1]._replace(space=space)]


def _without_final_mark(sentence: Tokens) -> Tokens:
    bare = sentence[-1].form.rstrip(_FINAL_MARKS + ",")
    if bare:
        return [*sentence[:-1], sentence[-1]._replace(form=bare)]
    return sentence[:-1] or list(sentence)


def _wrap(sentences: list[Tokens], *, width: int) -> None:
    """Turn spaces into line breaks, as an editor does."""
    column = 0
    last_space: tuple[Tokens, int, int] | None = None  # its sentence, token and column
    for sentence in sentences:
        for index, (form, space) in enumerate(sentence):
            column += len(form)
            if column > width and last_space:
                earlier, place, broken_at = last_space
                earlier[place] = earlier[place]._replace(space="\n")
                column, last_space = column - broken_at, None
            if space == "\n":
                column, last_space = 0, None
            elif space:
                column += 1
                last_space = sentence, index, column
