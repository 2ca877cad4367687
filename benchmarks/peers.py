"""A parser beside a spaCy pipeline of its language, and its speed beside that of `en`.

python benchmarks/peers.py PARSER GOLD --corpus TEXT --english TEXT [--spacy PIPELINE]

Both get the gold sentences and tokens. spaCy splits no multiword token, so only the tokens of one
word are scored, and a head within a multiword token is that token. Speed is from running text, on
one core, which needs Linux and idle cores.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from contestants import Contestant, ratio, speeds_in_turns, work_of
from measuring import argument_parser, has_vnni, parser_name, save_result
from spacy.language import Language
from spacy.tokens import Doc

from distill.ud.conllu import read_conllu
from distill.ud.sentence import Sentence


def attachment_scores(nlp: Language, gold: Sequence[Sentence]) -> dict[str, float]:
    """Relations are compared without their subtypes, as the official scorer does."""
    n_scored = n_attached = n_labelled = 0
    for sentence, doc in zip(gold, nlp.pipe(_as_doc(nlp, one) for one in gold), strict=True):
        tokens = sentence.tokens
        place_of = {word.id: place for place, token in enumerate(tokens) for word in token.words}
        for token, parsed in zip(tokens, doc, strict=True):
            if len(token.words) == 1:
                [word] = token.words
                is_attached = parsed.head.i == place_of[word.head or word.id]
                n_scored += 1
                n_attached += is_attached
                n_labelled += is_attached and _relation(parsed.dep_) == _relation(word.deprel)
    uas, las = (round(100 * count / n_scored, 2) for count in (n_attached, n_labelled))
    return {"words": n_scored, "UAS": uas, "LAS": las}


def _as_doc(nlp: Language, sentence: Sentence) -> Doc:
    tokens = sentence.tokens
    return Doc(
        nlp.vocab,
        words=[token.form for token in tokens],
        spaces=[token.space_after for token in tokens],
        sent_starts=[place == 0 for place in range(len(tokens))],
    )


def _relation(label: str) -> str:
    return label.lower().partition(":")[0]


def main() -> None:
    options = argument_parser(__doc__)
    options.add_argument("parser", help="a released name or a folder")
    options.add_argument("gold", type=Path, help="a CoNLL-U file")
    options.add_argument("--corpus", type=Path, required=True, help="in the parser's language")
    options.add_argument("--english", type=Path, required=True, help="the corpus for `en`")
    options.add_argument("--spacy", help="a pipeline with UD's relations, by its name or folder")
    options.add_argument("--words", type=int, default=25_000, help="counted by spaces")
    options.add_argument("--rounds", type=int, default=3)
    given = options.parse_args()

    gold, ours = list(read_conllu(given.gold)), spacy.blank("xx")
    ours.add_pipe("ud_distill", config={"model": given.parser})
    figures: dict[str, Any] = {"test": given.gold.name, "ours": attachment_scores(ours, gold)}
    work = work_of(given.parser, given.corpus, given.words)
    entries = {
        "ours": (Contestant("ours", given.parser, 1, "text"), work),
        "en": (Contestant("ours", "en", 1, "text"), work_of("en", given.english, given.words)),
    }
    if given.spacy:
        peer = spacy.load(given.spacy, exclude=["ner"])
        figures["pipeline"] = "{lang}_{name}-{version}".format(**peer.meta)
        figures["spaCy"] = attachment_scores(peer, gold)
        entries["spaCy"] = Contestant("spacy", given.spacy, 1, "text"), work
    speeds = speeds_in_turns(entries, given.rounds)
    figures |= {
        "vnni": has_vnni(),
        "words_per_s": speeds,
        "times_as_fast": {name: ratio(speeds["ours"], speeds[name]) for name in list(speeds)[1:]},
    }
    save_result(f"peers-{parser_name(given.parser)}", figures, save=given.save)


if __name__ == "__main__":
    main()
