"""The treebank sentences that a checkpoint carries, for the stages that get no `--treebank`."""

import random
from collections.abc import Sequence
from pathlib import Path

from xopen import xopen

from distill.base.files import write_atomically
from distill.base.folders import TREEBANK
from distill.ud.conllu import read_conllu
from distill.ud.sentence import Sentence


def store_splits(folder: Path, **splits: Sequence[Sentence]) -> None:
    for name, sentences in splits.items():
        with (
            write_atomically(_path(folder, name)) as temporary,
            xopen(temporary, "wt", threads=0, encoding="utf-8") as file,
        ):
            file.writelines(sentence.to_conllu() for sentence in sentences)


def read_split(folder: Path, name: str) -> list[Sentence]:
    return list(read_conllu(_path(folder, name)))


def count_words(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.words) for sentence in sentences)


def sample_of(sentences: Sequence[Sentence], n_words: float) -> list[Sentence]:
    """A fixed random choice of about this many words."""
    sample = []
    for sentence in random.Random(0).sample(sentences, len(sentences)):
        sample.append(sentence)
        n_words -= len(sentence.words)
        if n_words <= 0:
            break
    return sample


def _path(folder: Path, name: str) -> Path:
    return folder / TREEBANK / f"{name}.conllu.gz"
