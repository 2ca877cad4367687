import pytest

from tests import tiny

pytestmark = pytest.mark.slow


def test_confidence_and_kept_arcs_are_measured(script):
    [figures] = script("annotating", "en-tiny", tiny.DEV)
    assert 0 < figures["confidence"]["expected_calibration_error"] < 0.15
    keep = figures["keep"]
    assert keep["is_valid"] and keep["given_arcs"] > 100 and keep["given_arcs_lost"] == 0
    assert keep["las_of_the_rest"] >= keep["las_of_the_rest_without_keep"]
