import sys

import pytest

from tests import tiny


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_one_core_is_all_in_the_first_process(script):
    options = "--parsers", "en-tiny", "--cores", 1, "--rounds", 1, "--words", 500
    [figures] = script("scaling", tiny.TEXT, *options)
    found = figures["parsers"]["en-tiny"]["1"]
    assert found["times_as_fast"] == 1 and found["over_first_process"] >= 0.9
