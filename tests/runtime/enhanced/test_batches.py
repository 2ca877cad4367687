import numpy as np

from distill.runtime.enhanced.agreement import Edges, TreeAgreement

TEXTS = ["This is the way in which we live.", "I saw the house in which they were born."]


def test_a_sentence_that_must_be_corrected_changes_no_other_of_its_batch(english, monkeypatch):
    def graphs():
        return [word.deps for text in TEXTS for word in english.parse(text)[0].words]

    def and_one_more(*given):
        """The root has no edge to itself, so this correction takes nothing away."""
        return Edges(*(np.append(column, 0) for column in second_subjects(*given)))

    # With these, a label that is chosen again by its tree's relation comes out otherwise.
    priors = english._decoder._graphs._priors
    noise = np.random.default_rng(0).normal(0, 100, priors.labels.shape).astype(np.float32)
    noise[-1] = 0  # for edges that are not the tree's
    noise[:, english._decoder._graphs._is_reference] = 0
    noise[english._decoder._deprel_classes["obl"], english._decoder._graphs._is_reference] = 1e3
    monkeypatch.setattr(priors, "labels", priors.labels + noise)
    before, second_subjects = graphs(), TreeAgreement.second_subjects
    monkeypatch.setattr(TreeAgreement, "second_subjects", and_one_more)
    assert graphs() == before
