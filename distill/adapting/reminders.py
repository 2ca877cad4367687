"""Text on which the unchanged parser goes on teaching, so that the adapted one does not forget."""

import random
from collections.abc import Sequence
from itertools import cycle, islice

from distill.adapting.lesson import Lesson, as_type
from distill.data.corpus import Corpus
from distill.data.held_out import HeldOut
from distill.distilling.labeller import Labeller
from distill.distilling.labelling import CorpusSentences
from distill.encoding.lexicon import Lexicon
from distill.model.checkpoint import Checkpoint
from distill.training.segmenter.examples import Token, attach_punctuation, script_of
from distill.training.targets import Example, by_sentence, has_edges, join_targets
from distill.ud.sentence import Sentence

_POOL_LINES = 150
_LONGEST_LINE = 2000  # characters; the rest of a longer one would crowd out other text
_MOST_MADE_UP_LINES, _WORDS_A_LINE = 20_000, 12
_FINAL_MARKS = ".?!。？！।؟"
_RUNS_A_SENTENCE, _LONGEST_RUN = (1, 6), 6
_STRAY_SHARE = 0.15  # of the words, which are of any part of speech
_MARK_SHARE = 0.3  # of the runs, which begin with punctuation
_FINAL_MARK_SHARE = 0.85


def corpus_lines(corpus: Corpus, held_out: HeldOut, n_words: float) -> list[str]:
    """The start of the shuffled corpus, without dev and test sentences.

    Args:
        corpus: The user's.
        held_out: What to leave out.
        n_words: About how many are needed.
    """
    lines = []
    for line in corpus.lines():
        if n_words <= 0:
            break
        if len(line) > _LONGEST_LINE:
            line = line[:_LONGEST_LINE].rsplit(" ", 1)[0]
        if not any(held_out.mask([line.split()])):
            lines.append(line)
            n_words -= max(line.count(" ") + 1, len(line) / 8)  # some scripts have few spaces
    return lines


def made_up_lines(
    lexicon: Lexicon, sentences: Sequence[Sentence], n_words: float, *, seed: int
) -> list[str]:
    """Nonsense of the lexicon's words, for want of a corpus: it shows all that the parser knows.

    Its parts of speech follow each other as they do in short runs of the sentences.

    Args:
        lexicon: The unchanged parser's. Without lemmas it has no words, and there are no lines.
        sentences: The unchanged parser's annotation of the user's sentences.
        n_words: About how many are needed.
        seed: Fixes every random choice.
    """
    forms = {upos: list(entries) for upos, entries in lexicon.lemmas.items() if entries}
    if not forms:
        return []
    chance, tags, space = random.Random(seed), list(forms), script_of(sentences).sentence_space
    final_marks = [mark for mark in _FINAL_MARKS if mark in forms.get("PUNCT", ())]

    def any_of(words: Sequence[str]) -> str:
        # A lexicon has its words in the order of their first use, so the common ones come early.
        return words[int((len(words) + 1) ** chance.random()) - 1]

    def line() -> str:
        words: list[str] = []
        for _ in range(chance.randint(*_RUNS_A_SENTENCE)):
            if words and "PUNCT" in forms and chance.random() < _MARK_SHARE:
                words.append(any_of(forms["PUNCT"]))
            model = chance.choice(sentences).words
            first = chance.randrange(len(model)) if words else 0
            for word in model[first : first + chance.randint(2, _LONGEST_RUN)]:
                is_stray = word.upos not in forms or chance.random() < _STRAY_SHARE
                words.append(any_of(forms[chance.choice(tags) if is_stray else word.upos]))
        if final_marks and chance.random() < _FINAL_MARK_SHARE:
            words.append(any_of(final_marks))
        text = "".join(map("".join, attach_punctuation([Token(word, space) for word in words])))
        return text[0].upper() + text[1:].rstrip()

    n_lines = min(_MOST_MADE_UP_LINES, max(_POOL_LINES, int(n_words / _WORDS_A_LINE)))
    return [line() for _ in range(n_lines)]


class ReminderPools:
    """The lines, round and round, labelled as the training needs them."""

    def __init__(
        self, lines: Sequence[str], start: Checkpoint, lesson: Lesson, held_out: HeldOut
    ) -> None:
        self._lines = lines
        self._sentences = CorpusSentences(start.segmenter(), held_out)
        self._labeller = Labeller(start)
        self._lesson = lesson

    def __call__(self, number: int) -> list[Example]:
        first = number * _POOL_LINES % len(self._lines)
        lines = islice(cycle(self._lines), first, first + min(_POOL_LINES, len(self._lines)))
        forms = list(self._sentences.sentences(lines))
        if not forms:
            return []
        taught = join_targets([example.targets for example in self._labeller.label(forms)])
        targets = as_type(taught, self._lesson.model.config.labels)
        for task, is_given_up in self._lesson.is_given_up.items():
            is_outdated = is_given_up[targets[task]["classes"][:, 0]]
            targets[task]["probabilities"][is_outdated] = 0
            if task == "deprel" and has_edges(targets):
                targets["edge_labels"]["probabilities"][is_outdated] = 0
        return list(map(Example, forms, by_sentence(targets, forms)))
