import pytest

from tests import tiny


@pytest.mark.slow
def test_a_parser_teaches_a_smaller_copy_of_itself(script, tmp_path):
    (recipe := tmp_path / "thin.toml").write_text("embedding = 64\ninner = 256\nlayers = 3")
    options = "--corpus", tiny.TEXT, "--epochs", 0.1, "--out", tmp_path / "out"
    [figures] = script("shapes", "en-tiny", tiny.TREEBANK, recipe, *options)
    start, thin = figures["parsers"].values()
    assert thin["shape"] == "3×256/256 a192" and thin["size_mib"] < start["size_mib"]
    assert thin["LAS"] > 75
