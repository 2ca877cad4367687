import pytest
from huggingface_hub import ModelCard

import distill
from distill.formats.finding import find_model
from distill.formats.folders import read_config
from distill.formats.starts import Start
from distill.reporting.model_card import model_card
from distill.teaching.label_cache import LabelCache
from tests import tiny


def commands(card):
    lines = card.partition("trained with:")[2].splitlines()
    return [line.split()[1] for line in lines if line.startswith("    distill ")]


def test_a_card_says_what_one_run_made(tiny_run):
    card = (tiny_run / "parser" / "README.md").read_text()
    cache = LabelCache.open(tiny_run / "labels", read_config(tiny_run / "teacher").identity)
    assert commands(card) == ["run"] and "and enhanced graphs" in card
    assert f"({cache.n_words('corpus'):,} words in the label cache)" in card


@pytest.mark.slow
def test_a_card_gives_the_command_of_each_stage(tiny_run, tmp_path):
    settings = {**tiny.STUDENT, "epochs": 1, "layers": 4, "groups": 2}
    out = distill.student(teacher=tiny_run, treebank=tiny.TREEBANK, out=tmp_path, settings=settings)
    card = model_card(read_config(out), 1)
    assert commands(card) == ["run", "student"] and "in 2 shared groups" in card
    assert "none but the treebank's" in card


@pytest.mark.slow
def test_a_card_gives_each_generations_labelling_once(tiny_run, tmp_path):
    start = tiny_run
    first, second = (
        distill.label(teacher=tiny_run, corpus=tiny.TEXT, out=tmp_path / name, max_words=n_words)
        for name, n_words in [("first", 300), ("second", 400)]
    )
    for number, labels in enumerate([first, first, second]):
        start = distill.student(
            teacher=tiny_run,
            treebank=tiny.TREEBANK,
            labels=labels,
            start=start,
            out=tmp_path / f"round-{number}",
            settings={"epochs": 0.1},
        )
    card = model_card(read_config(start), 1)
    assert commands(card) == ["run", "label", "student", "student", "label", "student"]
    assert "--max-words 300" in card and str(tmp_path) not in card


def card_of(pretrained="FacebookAI/roberta-base", **treebank):
    config = read_config(find_model("en-tiny"))
    record = config.treebank.model_copy(update={"entities": None} | treebank)
    changes = {"pretrained": pretrained, "treebank": record, "earlier_rounds": []}
    return ModelCard(model_card(config.model_copy(update=changes), 1))


@pytest.mark.parametrize(
    ("licence", "identifier"),
    [
        ("CC BY-SA 4.0", "cc-by-sa-4.0"),
        ("GNU GPL 3.0", "gpl-3.0"),
        ("CC BY-NC-SA 2.5", "other"),
        ("CC BY-SA 4.0; CC BY-NC-SA 3.0", "other"),
        (None, "unknown"),
    ],
)
def test_the_licence_is_one_that_the_hub_knows(licence, identifier):
    card = card_of(licence=licence)
    assert card.data.license == identifier
    assert (licence or "names no licence") in card.text


@pytest.mark.parametrize(
    ("name", "languages"),
    [
        ("no_bokmaal", ["no"]),  # which YAML would read as false
        ("nl_alpino+nl_lassysmall+grc_proiel", ["nl", "grc"]),
        ("my_data", None),
        ("treebank", None),
    ],
)
def test_the_language_comes_from_uds_file_names(name, languages):
    assert card_of(name=name).data.language == languages


def test_only_a_hub_name_is_a_base_model():
    assert card_of().data.base_model == "FacebookAI/roberta-base"
    assert card_of(pretrained="my-encoder").data.base_model is None


def test_users_text_stays_text_in_a_card():
    assert r"annotated by \<b\>{{ 1 + 1 }}." in card_of(contributors="<b>{{ 1 + 1 }}").text


def adapted_card(file_name, **changes):
    folder = find_model("nl-tiny")
    config = read_config(folder)
    own = {"name": file_name, "licence": "CC BY-SA 4.0", "contributors": None}
    changes |= {
        "earlier_rounds": Start("nl-tiny", folder, config).trainings(),
        "treebank": config.treebank.model_copy(update=own),
        "start_scores": {"LAS": 50},
        "teacher_scores": {},
        "corpora": [],
    }
    return ModelCard(model_card(config.model_copy(update=changes), 1))


def test_an_adapted_parsers_card_tells_what_it_came_from():
    card = adapted_card("it_tickets")
    assert card.data.language == ["nl"]
    assert "# Dependency parser adapted from nl_alpino\n" in card.text
    assert "Unlabeled text: nl.txt.xz, nl-more.txt.xz, in earlier generations." in card.text
    teacher = card.text.partition("On the test set of nl_alpino, it had:")[2]
    assert f"{read_config(find_model('nl-tiny')).teacher_scores['LAS']:.2f}" in teacher
    assert card.text.count("CC BY-SA 4.0") == card.text.count("Gertjan van Noord") == 1


@pytest.mark.parametrize(("name", "languages"), [("af_mine", ["af"]), ("nl_like", None)])
def test_a_parser_that_changed_its_language_does_not_claim_the_old_one(name, languages):
    card = adapted_card(name, changes_language=True)
    assert card.data.language == languages and "to another language" in card.text


def test_a_licence_is_not_lost_in_one_with_a_longer_name():
    assert "is LGPL 3.0; GPL 3.0." in card_of(licence="LGPL 3.0; GPL 3.0; LGPL 3.0").text
