"""What docs/adapting.md says about keys and about sorting is true."""

import re
import shutil
import subprocess

import pytest

from distill.formats.adapt_recipe import AdaptRecipe
from distill.ud.conllu import read_conllu
from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "adapting.md").read_text(encoding="utf-8")


def test_every_key_is_listed_with_its_default():
    listed = re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", PAGE, re.MULTILINE)
    assert {key: float(value) for key, value in listed} == AdaptRecipe().model_dump()


@pytest.mark.skipif(not shutil.which("perl"), reason="needs perl")
def test_one_line_sorts_sentences_by_doubt(own_style, write, tmp_path):
    sentences = own_style[:3]
    for sentence, confidence in zip(sentences, ("0.97", "1.00", "0.41"), strict=True):
        sentence.comments.append(f"# confidence = {confidence}")
    write(sentences, "parsed.conllu")
    [line] = re.findall(r"^perl .*", PAGE, re.MULTILINE)
    subprocess.run(line, shell=True, cwd=tmp_path, check=True)
    assert list(read_conllu(tmp_path / "doubtful.conllu")) == [sentences[i] for i in (2, 0, 1)]
