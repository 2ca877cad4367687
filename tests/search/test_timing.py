from pathlib import Path

import pytest

from distill.search import timing
from distill.ud.samples import count_words


@pytest.mark.parametrize("dev_copies", [1, 1000])
def test_a_careful_timing_has_enough_words_whatever_the_dev_set(
    dev_sentences, dev_copies, monkeypatch
):
    timed = []
    monkeypatch.setattr(timing, "_CAREFUL_WORDS", 20_000)

    def race(loaders, sentences, **_):
        assert all(loader.keywords == {"threads": 1} for loader in loaders)
        timed.append(count_words(sentences))
        return [[2.0]] * len(loaders), []

    monkeypatch.setattr(timing, "time_in_turns", race)
    dev, train = dev_sentences * dev_copies, dev_sentences * 1000
    timer = timing.Timer(Path("reference"), dev, train, threads=1)
    assert timer.reference_speed() == pytest.approx(10_000, rel=0.01)
    timer.relative_speeds(Path("parser"), carefully=True)
    timer.relative_speeds(Path("parser"), carefully=False)
    reference, careful, rough = timed
    assert reference == careful > rough
