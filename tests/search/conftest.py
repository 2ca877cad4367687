import pytest

from distill.search import timing, trial


@pytest.fixture(scope="module", autouse=True)
def few_timed_turns():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timing, "_ROUGH_TURNS", 1)
        patch.setattr(timing, "_CAREFUL_TURNS", 2)
        yield


@pytest.fixture
def trainings(monkeypatch):
    """The recipe of each student that starts to train."""
    seen, teach = [], trial.teach

    def recording(model, recipe, *inputs, **options):
        seen.append(recipe)
        return teach(model, recipe, *inputs, **options)

    monkeypatch.setattr(trial, "teach", recording)
    return seen
