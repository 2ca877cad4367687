import numpy as np

from distill.runtime.enhanced.agreement import Edges, TreeAgreement

TEXTS = [
    f"They {verb} a number of {things} {marker} which {clause}."
    for verb in ("describe", "worked on")
    for things in ("areas", "text files", "roads", "cities")
    for marker in ("in", "on", "from")
    for clause in ("errors and gaps are found", "people can live", "the work was done")
]


def test_a_sentence_that_must_be_corrected_changes_no_other_of_its_batch(english, monkeypatch):
    def graphs():
        return [word.deps for text in TEXTS for word in english.parse(text)[0].words]

    def and_one_more(*given):
        """The root has no edge to itself, so this correction takes nothing away."""
        return Edges(*(np.append(column, 0) for column in second_subjects(*given)))

    before, second_subjects = graphs(), TreeAgreement.second_subjects
    monkeypatch.setattr(TreeAgreement, "second_subjects", and_one_more)
    assert graphs() == before
