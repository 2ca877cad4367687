"""A pytest plugin that chooses which tests run unasked.

Tests marked `hub` run only where `-m` names that marker. Those marked `slow` are left out of a
plain `pytest`, and run where there is a `-m` or a path. `-m` in `addopts` could do neither, since
any `-m` on the command line replaces it.
"""

import re

import pytest


def pytest_collection_modifyitems(config, items):
    expression = config.getoption("markexpr")
    left_out = set() if re.search(r"\bhub\b", expression) else {"hub"}
    if not expression and config.args_source != pytest.Config.ArgsSource.ARGS:
        left_out.add("slow")

    def is_left_out(item):
        return any(marker.name in left_out for marker in item.iter_markers())

    config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
    items[:] = [item for item in items if not is_left_out(item)]
    # The manual has the longest test. If it came last, one worker would wait for it.
    items.sort(key=lambda item: item.path.name != "test_manual.py")
