"""The student of a language that the encoder never read."""

from collections import Counter

import numpy as np
import pytest

import distill
from distill.distilling.curriculum import DistillingCurriculum
from distill.distilling.unread_language import for_unread_language
from distill.distilling.vocabulary import train_vocabulary
from distill.formats.folders import read_config
from distill.formats.recipes import StudentRecipe
from distill.model.checkpoint import Checkpoint
from distill.teaching import model_labelled
from distill.teaching.labeller import Labeller
from distill.training.streams import BatchStream
from tests import tiny


def test_only_what_the_user_left_alone_changes():
    recipe = StudentRecipe.load(settings={"vocabulary": "trimmed", "layer_loss": 7.0})
    unstated = StudentRecipe.model_fields.keys() - {"vocabulary", "layer_loss"}
    changed = for_unread_language(recipe, ["abc"], adjustable=unstated)
    assert (changed.vocabulary, changed.vocab, changed.layer_loss) == ("trimmed", recipe.vocab, 7)
    assert changed.recombine and changed.self_training


def test_the_vocabulary_has_room_for_a_large_script():
    words = Counter(chr(0x4E00 + number) for number in range(5000))
    recipe = for_unread_language(StudentRecipe.load(), words, adjustable=StudentRecipe.model_fields)
    assert StudentRecipe(**recipe.model_dump()).vocabulary == "trained"
    assert train_vocabulary(words, recipe.vocab).get_vocab_size() > len(words)


def test_no_trained_piece_spells_a_number():
    words = Counter({f"{before}0612345678{after}": 9 for before in "abc" for after in "xyz"})
    pieces = train_vocabulary(words, 3000).get_vocab()
    assert max(sum(map(str.isdigit, piece)) for piece in pieces) == 1


def test_a_student_labels_the_text_itself_only_in_the_end(tiny_run, dev_sentences):
    teacher, student = (Checkpoint.load(tiny_run / name) for name in ("teacher", "student"))
    taught = Labeller(teacher).label([dev_sentences[0].forms])
    [own] = Labeller(student).label([dev_sentences[0].forms])
    stream = BatchStream(lambda _: taught, student.batcher, batch_pieces=500, seed=0)
    recipe = StudentRecipe.load(settings={"self_training": 0.5})
    curriculum = DistillingCurriculum(
        {"treebank": stream, "cache": stream}, [], recipe, student=student, treebank_share=0, seed=0
    )
    student.network.train().head.dropout = 0.5
    [early], [late] = curriculum.draw(0, 0.4), curriculum.draw(1, 0.6)
    assert early.targets.tobytes() == taught[0].targets.tobytes() != own.targets.tobytes()
    assert late.targets.tobytes() == own.targets.tobytes()
    assert np.array_equal(late.states, taught[0].states) and student.network.training


@pytest.mark.parametrize(("needed", "vocabulary"), [(0, "trimmed"), (1, "trained")])
def test_the_starts_confidence_decides(many, needed, vocabulary, monkeypatch, tmp_path):
    monkeypatch.setattr(model_labelled, "_LEAST_CONFIDENCE", needed)
    brief = {"epochs": 0.2, "segmenter_epochs": 1}
    given = {"treebank": tiny.TREEBANK, "corpus": tiny.TEXT}
    teacher = distill.teacher(**given, start=many, settings=brief, out=tmp_path / "teacher")
    settings = {**tiny.STUDENT, "epochs": 0.5}
    student = distill.student(**given, teacher=teacher, settings=settings, out=tmp_path / "student")
    assert read_config(student).recipe["vocabulary"] == vocabulary
    assert distill.load(student).parse("The cat sleeps.")[0].root
