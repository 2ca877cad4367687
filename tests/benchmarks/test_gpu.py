import pytest

from tests import tiny


@pytest.mark.slow
def test_every_stage_is_timed(script, encoders, tmp_path):
    (recipe := tmp_path / "small.toml").write_text("hidden = 32\nembedding = 24\nlayers = 2")
    models = "--encoder", encoders["xlm-roberta"], "--student", recipe, "--parser", "en-tiny"
    options = "--corpus", tiny.TEXT, "--device", "cpu", "--seconds", 2, "--out", tmp_path / "out"
    [figures] = script("gpu", tiny.TREEBANK, *models, *options)
    assert len(figures["words_per_s"]) == 5 and min(figures["words_per_s"].values()) > 0
