import pytest

from tests import tiny


@pytest.mark.slow
def test_every_way_is_set_against_one_text(script):
    [figures] = script("interfaces", tiny.TEXT, "--sentences", 5, "--rounds", 1)
    shares = figures["by_sentences"]["5"]["times_as_long"]
    assert shares["one text"] == 1 and shares["the service"] > 0 and len(shares) == 13
