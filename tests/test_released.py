import tomllib

import distill
from tests.conftest import ROOT


def test_the_dutch_parser_parses_dutch():
    [sentence] = distill.load("nl").parse("De kat slaapt.")
    assert [(word.lemma, word.upos, word.head, word.deprel) for word in sentence.words] == [
        ("de", "DET", 2, "det"),
        ("kat", "NOUN", 3, "nsubj"),
        ("slapen", "VERB", 0, "root"),
        (".", "PUNCT", 3, "punct"),
    ]
    assert distill.info()["parsers"]["nl"]["size_mib"] <= 12


def test_the_dutch_parser_keeps_its_published_scores(shared_data, tmp_path):
    gold = shared_data / "treebanks" / "nl_alpino" / "nl_alpino-ud-test.conllu.xz"
    predicted = tmp_path / "predicted.conllu"
    predicted.write_text("".join(s.to_conllu() for s in distill.parse("nl", gold)), "utf-8")
    published = distill.info("nl")["scores"]
    for name, value in distill.evaluate(gold, predicted).items():
        assert abs(value - published[name]) < 0.15, name  # processors round differently


def test_every_public_name_exists():
    assert all(getattr(distill, name).__name__ == name for name in distill.__all__)


def test_the_parse_only_requirements_are_among_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (ROOT / "requirements-parse.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} < set(project)
