"""How accurate a parser is."""

import re
from collections.abc import Sequence
from dataclasses import replace

from distill.parsing.parser import Parser
from distill.ud.alignment import TextsDifferError
from distill.ud.samples import running_text
from distill.ud.scoring import rounded, score
from distill.ud.sentence import Sentence


def accuracy(parser: Parser, gold: Sequence[Sentence]) -> dict[str, float]:
    """Scores with gold words."""
    return rounded(score(gold, list(parser.reannotate(gold))))


def raw_accuracy(parser: Parser, gold: Sequence[Sentence]) -> dict[str, float] | None:
    """Scores from running text, in which the parser must find the sentences and words itself.

    A sentence whose `# text` line differs from its words is spelled from its words. None stands
    for a text that cannot be aligned even so.
    """
    text = running_text(map(_with_true_text, gold))
    try:
        return rounded(score(gold, parser.parse(text)))
    except TextsDifferError:
        return None


def _with_true_text(sentence: Sentence) -> Sentence:
    spelled = "".join(token.form for token in sentence.tokens)
    if "".join(sentence.text.split()) == "".join(spelled.split()):
        return sentence
    comments = [line for line in sentence.comments if not re.match(r"#\s*text\s*=", line)]
    return replace(sentence, comments=comments)
