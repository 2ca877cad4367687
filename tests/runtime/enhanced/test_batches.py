import numpy as np

from distill.runtime.enhanced.agreement import Edges, TreeAgreement

TEXT = """We read the long lists of names in which errors are found.
This is the way in which we live. I saw the old house in which they were born.
They drew maps of the towns in which the markets are held.
It is a kind of game in which two teams take turns."""


def test_a_sentence_that_must_be_corrected_changes_no_other_of_its_batch(english, monkeypatch):
    def graphs():
        return [word.deps for sentence in english.parse(TEXT) for word in sentence.words]

    def and_one_more(*given):
        """The root has no edge to itself, so this correction takes nothing away."""
        return Edges(*(np.append(column, 0) for column in second_subjects(*given)))

    before, second_subjects = graphs(), TreeAgreement.second_subjects
    monkeypatch.setattr(TreeAgreement, "second_subjects", and_one_more)
    assert graphs() == before
