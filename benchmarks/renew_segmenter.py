"""Give an exported parser a newly trained segmenter, and perhaps a dictionary. Its network stays.

python benchmarks/renew_segmenter.py PARSER --treebank T [--corpus C]... --work DIR --out DIR

The segmenter is trained in --work, unless one is there already, so parsers can share it. A parser
of format 1 gets a new lexicon too, and a dictionary replaces any that it had. The new parser is
scored on the treebank's test set, and on that of its --entities.
"""

import argparse
import shutil
import uuid
from dataclasses import replace
from pathlib import Path

import distill
from distill.base.writing import build_folder
from distill.data.corpus import Corpus
from distill.data.dictionary import Dictionary
from distill.data.dictionary_learning import with_dictionary
from distill.data.entities import Entities
from distill.data.own_labels import with_own_labels
from distill.data.treebank import Treebank, load_treebank
from distill.formats.finding import find_any_teacher, find_model
from distill.formats.folders import (
    GRAPH,
    TOKENIZER,
    WORD_LIST,
    ModelConfig,
    read_config,
    write_config,
)
from distill.formats.own_parser import check_parser_replaceable
from distill.formats.recipes import TeacherRecipe
from distill.model.checkpoint import copy_segmenter
from distill.pipeline.export import write_card
from distill.runtime.accuracy import accuracy, raw_accuracy
from distill.runtime.labels import annotation_of
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.word_list import WordList
from distill.training.finishing import scored_split, scored_treeless
from distill.training.segmenter.training import train_segmenter
from distill.training.workspace import Workspace

_RULE_THAT_NEVER_FITS = '["keep",["",""]]'


def _disable_rules_of_typos(config: ModelConfig, treebank: Treebank, lexicon: Lexicon) -> None:
    """The network keeps all its classes, but must not apply a rule that only typos taught it."""
    annotations = (annotation_of(one, lexicon, has_features=False) for one in treebank.train)
    taught = {rule for annotation in annotations for rule in annotation["lemma"]}
    if rules := config.labels.get("lemma"):
        config.labels["lemma"] = [
            rule if rule in taught else _RULE_THAT_NEVER_FITS for rule in rules
        ]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parser")
    options.add_argument("--treebank", required=True)
    options.add_argument("--corpus", action="append", default=[])
    options.add_argument("--dictionary", action="append", default=[])
    options.add_argument("--entities", action="append", default=[])
    options.add_argument("--start", help="a teacher with a segmenter to learn from, such as multi")
    options.add_argument("--work", type=Path, required=True)
    options.add_argument("--out", type=Path, required=True)
    options.add_argument("--epochs", type=int, default=TeacherRecipe.load().segmenter_epochs)
    given = options.parse_args()

    check_parser_replaceable(given.out)
    source = find_model(given.parser)
    config = read_config(source)
    record, lexicon = config.treebank, Lexicon.load(source)
    treebank = load_treebank([given.treebank], split=record.split_shares, seed=record.split_seed)
    if not lexicon.has_word_list and treebank.fingerprint != record.fingerprint:
        options.error(f"the parser was not trained on {given.treebank}")
    treebank = with_own_labels(treebank, entities=Entities.load(given.entities, encoding=None))
    treebank = replace(treebank, dictionary=Dictionary.load(given.dictionary, encoding=None))
    corpus = Corpus(given.corpus, config.seed, None)
    start = find_any_teacher(given.start)[0] if given.start else None
    work = Workspace(given.work)
    train_segmenter(treebank, corpus, work, epochs=given.epochs, seed=config.seed, start=start)
    if lexicon.has_word_list:  # it may hold the words of earlier treebanks too
        lexicon = lexicon.with_word_list_from(given.work)
    else:
        lexicon = Lexicon.learn(treebank.train, WordList.load(given.work / WORD_LIST))
        _disable_rules_of_typos(config, treebank, lexicon)
    if treebank.dictionary:
        lexicon = with_dictionary(lexicon.with_fields(dictionaries=[]), treebank.dictionary)
    config.identity = uuid.uuid4().hex[:12]
    config.segmenter_corpora = corpus.names

    with build_folder(given.out) as folder:
        for name in (GRAPH, TOKENIZER):
            shutil.copyfile(source / name, folder / name)
        copy_segmenter(given.work, folder)
        lexicon.save(folder)
        write_config(config, folder)
        parser, gold = distill.load(folder), scored_split(treebank)[1]
        config.scores = accuracy(parser, gold, scored_treeless(treebank))
        config.raw_scores = raw_accuracy(parser, gold)
        write_card(config, folder)


if __name__ == "__main__":
    main()
