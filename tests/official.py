"""The official validator, as `udvalidate --lang ud --level 2`."""

import io

from udtools.validator import Validator


def assert_valid(conllu, folder):
    path, report = folder / "validated.conllu", io.StringIO()
    path.write_text(conllu, encoding="utf-8", newline="\n")
    state = Validator(lang="ud", level=2, output=report).validate_files([str(path)])
    assert state.passed(), report.getvalue()[:2000]
