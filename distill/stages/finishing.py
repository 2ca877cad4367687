"""What the teacher and student stages both do around the training loop."""

import uuid
from collections.abc import Callable
from typing import Literal

from distill.base.folders import TreebankRecord
from distill.model.checkpoint import Checkpoint
from distill.reporting.measure import accuracy
from distill.training.progress import say
from distill.training.stored_splits import count_words, sample_of, store_splits
from distill.training.treebank import Treebank
from distill.ud.sentence import Sentence

_DEV_SAMPLE_WORDS = 1000
_CALIBRATION_WORDS = 6000


def treebank_record(treebank: Treebank, *, split: str, seed: int) -> TreebankRecord:
    return TreebankRecord(
        name=treebank.name,
        fingerprint=treebank.fingerprint,
        licence=treebank.licence,
        contributors=treebank.contributors,
        train_words=count_words(treebank.train),
        split_shares=split,
        split_seed=seed,
    )


def scored_split(treebank: Treebank) -> tuple[Literal["test", "dev"], list[Sentence]]:
    return ("test", treebank.test) if treebank.test else ("dev", treebank.dev)


def dev_scorer(model: Checkpoint, treebank: Treebank) -> Callable[[], float]:
    """LAS on a small sample of dev, for the progress bar."""
    parser, sample = model.parser(), sample_of(treebank.dev, _DEV_SAMPLE_WORDS)
    return lambda: accuracy(parser, sample)["LAS"]


def score_and_save(model: Checkpoint, treebank: Treebank) -> None:
    config = model.config
    config.split, gold = scored_split(treebank)
    config.scores = accuracy(model.parser(), gold)
    if config.kind == "teacher":
        config.teacher_scores = config.scores
    config.identity = uuid.uuid4().hex[:12]
    calibration = sample_of(treebank.train, _CALIBRATION_WORDS)
    store_splits(model.folder, dev=treebank.dev, test=treebank.test, calibration=calibration)
    model.save()
    say(f"{config.kind}: {config.split} LAS {config.scores['LAS']:.2f}, saved in {model.folder}")
