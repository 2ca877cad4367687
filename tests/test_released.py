import re

import pytest

import distill
from distill.data.learned import LearnedSentences
from distill.data.treebank import read_source
from distill.formats.finding import find_model
from distill.formats.folders import read_config
from distill.reporting.model_card import model_card
from tests.conftest import ROOT

MOST_MIB = {"en": 12, "en-tiny": 5, "nl": 12, "nl-tiny": 5, "de": 12, "de-tiny": 5}
MOST_MIB |= dict.fromkeys(["fr", "sv", "es", "it", "pt", "fi", "ru"], 7)


def test_the_released_parsers_are_small_and_have_their_cards():
    parsers = distill.info()["parsers"]
    assert parsers.keys() == MOST_MIB.keys()
    for name, facts in parsers.items():
        assert facts["size_mib"] <= MOST_MIB[name]
        card = (ROOT / "students" / name / "README.md").read_text("utf-8")
        assert f"{facts['scores']['LAS']:.2f}" in card and "CC BY-SA 4.0" in card


@pytest.mark.parametrize("name", MOST_MIB)
def test_a_released_parser_learned_only_data_for_any_use(name):
    config = read_config(find_model(name))
    treebanks = [training.treebank for training in (*config.earlier_rounds, config)]
    entities = [treebank.entities for treebank in treebanks if treebank.entities]
    for source in (*treebanks, *entities, *config.helpers):
        assert source.licence and "NC" not in source.licence


@pytest.mark.parametrize("name", MOST_MIB)
def test_a_card_gives_every_rounds_commands_credits_and_sources(name):
    folder = find_model(name)
    config, card = read_config(folder), (folder / "README.md").read_text("utf-8")
    sources = card.partition("## Sources of the text")[2]
    for training in (*config.earlier_rounds, config):
        commands = [training.command]
        if not training.command.startswith("distill adapt "):  # which needs no teacher
            commands += training.teacher_command, training.label_command
        for command in commands:
            assert f"    {command}\n" in card and command.startswith("distill ")
        assert f"annotated by {training.treebank.contributors}" in card
        for corpus in (*training.corpora, *config.segmenter_corpora):
            assert f"- `{corpus}`: " in sources
    dictionary_line = card.partition("- Dictionary: ")[2].splitlines()[0]
    dictionaries = re.findall(r"[\w-]+\.tsv", dictionary_line)
    assert len(dictionaries) == len(set(dictionaries))
    assert all(f"`{dictionary}`" in sources for dictionary in dictionaries)


@pytest.mark.parametrize("name", ["en", "en-tiny"])
def test_the_english_parsers_parse_english(name):
    [sentence] = distill.load(name).parse("She didn't sleep in the car.")
    assert [(w.form, w.lemma, w.upos, w.head, w.deps) for w in sentence.words] == [
        ("She", "she", "PRON", 4, "4:nsubj"),
        ("did", "do", "AUX", 4, "4:aux"),
        ("n't", "not", "PART", 4, "4:advmod"),
        ("sleep", "sleep", "VERB", 0, "0:root"),
        ("in", "in", "ADP", 7, "7:case"),
        ("the", "the", "DET", 7, "7:det"),
        ("car", "car", "NOUN", 4, "4:obl:in"),
        (".", ".", "PUNCT", 4, "4:punct"),
    ]


@pytest.mark.parametrize("name", ["en", "en-tiny"])
def test_an_english_word_is_not_taken_for_a_misspelled_contraction(name):
    [sentence] = distill.load(name).parse("She lets the travelers, plumbers and bakers in.")
    assert not sentence.multiword_tokens
    assert distill.load(name).parse("I dont know.")[0].forms == ["I", "do", "nt", "know", "."]


@pytest.mark.parametrize("name", ["nl", "nl-tiny"])
def test_the_dutch_parsers_parse_dutch(name):
    [sentence] = distill.load(name).parse("De kat slaapt.")
    assert [(w.lemma, w.upos, w.head, w.deprel, w.deps) for w in sentence.words] == [
        ("de", "DET", 2, "det", "2:det"),
        ("kat", "NOUN", 3, "nsubj", "3:nsubj"),
        ("slapen", "VERB", 0, "root", "0:root"),
        (".", "PUNCT", 3, "punct", "3:punct"),
    ]


@pytest.mark.parametrize("name", ["de", "de-tiny"])
def test_the_german_parsers_parse_german(name):
    [sentence] = distill.load(name).parse("Die Katze hat den Hund gesehen.")
    assert [(w.lemma, w.upos, w.head, w.deprel, w.deps) for w in sentence.words] == [
        ("der", "DET", 2, "det", "_"),
        ("Katze", "NOUN", 6, "nsubj", "_"),
        ("haben", "AUX", 6, "aux", "_"),
        ("der", "DET", 5, "det", "_"),
        ("Hund", "NOUN", 6, "obj", "_"),
        ("sehen", "VERB", 0, "root", "_"),
        (".", "PUNCT", 6, "punct", "_"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("fr", "Ce sont des amis.", "ce/nsubj être/cop un/det ami/root"),
        ("fr", "La fin des cours.", "le/det fin/root de/case le/det cours/nmod"),
        ("sv", "Gässen drack vattnet.", "gås/nsubj dricka/root vatten/obj"),
        ("es", "Quiero verte a las 8:45.", "querer/root ver/xcomp tú/obj a/case el/det 8:45/obl"),
        ("it", "Ci vediamo al mare.", "ci/expl vedere/root a/case il/det mare/obl"),
        ("pt", "Liga-me no sábado.", "ligar/root eu/obj em/case o/det sábado/obl"),
        ("fi", "Sano, ettet tule.", "sanoa/root ,/punct että/mark ei/aux tulla/ccomp"),
        ("ru", "Ребёнок пьёт на кухне.", "ребенок/nsubj пить/root на/case кухня/obl"),
    ],
)
def test_a_parser_gives_the_lemmas_and_relations_of_an_everyday_sentence(name, text, expected):
    [sentence] = distill.load(name).parse(text)
    assert " ".join(f"{word.lemma}/{word.deprel}" for word in sentence.words[:-1]) == expected


@pytest.mark.parametrize("name", MOST_MIB)
def test_an_address_is_its_own_lemma(name):
    addresses = ["https://example.com/Recetas", "Anna@example.com", "www.example.org/cats", "#Dogs"]
    sentences = distill.load(name).parse(" ".join(addresses))
    assert [word.lemma for sentence in sentences for word in sentence.words] == addresses


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("en", "Yesterday Maria Okafor moved to Boston."),
        ("en-tiny", "Yesterday Maria Okafor moved to Boston."),
        ("sv", "I går flyttade Karin Berg till Malmö."),
        ("pt", "Ontem a Joana Silva chegou a Coimbra."),
    ],
)
def test_a_parser_finds_a_person_and_a_place(name, text):
    [sentence] = distill.load(name).parse(text)
    assert [(entity.label, len(entity.words)) for entity in sentence.entities] == [
        ("PER", 2),
        ("LOC", 1),
    ]


@pytest.mark.parametrize("name", MOST_MIB)
def test_a_released_parser_gives_its_known_output(name):
    """The expected files are the parsers' own output at their release, mistakes included."""
    folder = ROOT / "tests" / "released"
    expected = (folder / f"{name}.conllu").read_text("utf-8").splitlines()
    parsed = distill.parse(name, folder / f"{name[:2]}.txt")
    lines = "".join(sentence.to_conllu() for sentence in parsed).splitlines()
    different = [pair for pair in zip(lines, expected, strict=True) if pair[0] != pair[1]]
    assert len(different) <= 2, different  # processors round differently


@pytest.mark.slow
@pytest.mark.parametrize("name", MOST_MIB)
def test_a_released_parser_keeps_its_published_scores(shared_data, tmp_path, name):
    facts = distill.info(name)
    gold = shared_data / "treebanks" / facts["treebank"] / f"{facts['treebank']}-ud-test.conllu.xz"
    predicted = tmp_path / "predicted.conllu"
    predicted.write_text("".join(s.to_conllu() for s in distill.parse(name, gold)), "utf-8")
    scores = distill.evaluate(gold, predicted)
    unpublished = scores.keys() - facts["scores"].keys()
    assert unpublished <= (set() if facts["graph"] else {"EULAS", "ELAS"})
    for metric in scores.keys() - unpublished:
        assert abs(scores[metric] - facts["scores"][metric]) < 0.15, (
            metric
        )  # processors round differently


def test_a_card_gives_no_score_for_a_column_that_its_treebank_lacks():
    assert "XPOS" not in model_card(read_config(find_model("fr")), size_mib=7)
    assert "XPOS" in model_card(read_config(find_model("sv")), size_mib=7)


def test_every_public_name_exists():
    assert all(getattr(distill, name).__name__ == name for name in distill.__all__)


def test_multi_is_small_and_credits_only_data_for_any_use():
    folder = find_model("multi")
    config, card = read_config(folder), (folder / "README.md").read_text("utf-8")
    assert distill.info("multi")["size_mib"] < 16 and len(config.helpers) >= 40
    for source in (*config.helpers, config.treebank.entities):
        assert source.licence and "NC" not in source.licence and source.contributors in card
    learned = {helper.name.partition("_")[0] for helper in config.helpers}
    assert not learned & {"bg", "et", "eu", "hu", "pl", "ta", "mt", "hsb", "fo"}


def test_multi_knows_the_dev_sentences_that_it_learned(shared_data):
    splits = read_source(shared_data / "treebanks" / "da_ddt", None).splits
    learned = LearnedSentences.by_models([find_model("multi")])
    assert all(sentence in learned for sentence in splits["train"])
    assert not any(sentence in learned for sentence in splits["test"])


@pytest.mark.hub
def test_multi_parses_a_language_that_it_never_learned():
    [sentence] = distill.load("multi").parse("Anna czyta nową książkę.")
    assert [(word.upos, word.head, word.deprel) for word in sentence] == [
        ("PROPN", 2, "nsubj"),
        ("VERB", 0, "root"),
        ("ADJ", 4, "amod"),
        ("NOUN", 2, "obj"),
        ("PUNCT", 2, "punct"),
    ]
    assert [(entity.label, entity.text) for entity in sentence.entities] == [("PER", "Anna")]
