import pytest

from distill.search import trial


@pytest.fixture
def trainings(monkeypatch):
    """The recipe of each student that starts to train."""
    seen, teach = [], trial.teach

    def recording(model, recipe, *inputs, **options):
        seen.append(recipe)
        return teach(model, recipe, *inputs, **options)

    monkeypatch.setattr(trial, "teach", recording)
    return seen
