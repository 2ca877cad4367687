"""`--dictionary`, from its files to a parser's lemmas."""

import gzip
from functools import partial

import pytest

import distill
from distill import InputError
from distill.data.dictionary import Dictionary
from distill.data.dictionary_learning import with_dictionary
from distill.runtime.lemmas.choosing import choose_lemma
from distill.runtime.lemmas.edit_trees import find_rule
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.word_list import WordList
from distill.ud.sentence import Sentence, Word
from tests import tiny

SAME, PAST = find_rule("cat", "cat"), find_rule("tried", "try")
STEMS = ["walk", "talk", "read", "paint", "jump", "sing"]
UNIMORPH = "wug\twuggim\tN;PL\n\nwug\twug\tN;SG\n"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "words.tsv").write_bytes(text.encode(encoding))
    return Dictionary.load([tmp_path / "words.tsv"], encoding=None)


def test_a_file_as_people_save_it_gives_the_same_entries(tmp_path):
    clean = load(tmp_path, "bär\tbären\n")
    saved = load(tmp_path, "# forms\r\nba\u0308r \tbären\tN;PL\r\n\r\nbär\tbären", "utf-8-sig")
    assert saved.pairs == clean.pairs == [("bär", "bären")]
    assert saved.fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [("go\twent\ngo gone\n", r"words.tsv\D+2: expected a lemma, a tab"), ("\n", "has no entries")],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


@pytest.fixture
def lexicon():
    """Its treebank gives a verb in -ing the stem as its lemma, and such a noun the form."""
    rows = [(f"{stem}ing", f"{stem}ing", "NOUN") for stem in STEMS]
    rows += [(f"{stem}ing", stem, "VERB") for stem in STEMS]
    rows += [("men", "man", "NOUN"), ("feet", "foot", "NOUN"), ("went", "go", "VERB")]
    train = [Sentence([Word(1, *row, head=0, deprel="root")]) for row in rows]
    text = " ".join(row[0] for row in rows) + " lice louse espied"
    return Lexicon.learn(train, WordList.count([text] * 20))


@pytest.fixture
def with_entries(lexicon):
    pairs = [(stem, f"{stem}ing") for stem in [*STEMS, "meet"]]
    pairs += [("man", "men"), ("foot", "feet"), ("go", "went"), ("louse", "lice")]
    pairs += [("reißen", "riß"), ("anna", "anna@example.org")]
    return with_dictionary(lexicon, Dictionary(["toy"], pairs))


@pytest.mark.parametrize(
    ("form", "upos", "lemma"),
    [
        ("lice", "NOUN", "louse"),
        ("Lice", "NOUN", "louse"),
        ("riss", "VERB", "reißen"),
        ("meeting", "VERB", "meet"),
        ("meeting", "NOUN", "meeting"),
    ],
)
def test_it_overrules_the_network_where_the_treebank_bears_it_out(with_entries, form, upos, lemma):
    assert choose_lemma(with_entries, form, upos, [(SAME, 0)]) == lemma


def test_a_name_that_spells_a_verb_form_keeps_its_lemma():
    verbs = [(stem, f"{stem}s") for stem in ("rob", "mark", "bank", "burn", "field", "wood")]
    names = [form.capitalize() for _, form in verbs[1:]]
    train = [Sentence([Word(1, name, name, "PROPN", head=0, deprel="root")]) for name in names]
    text = " ".join([*names, *map(" ".join, verbs)])
    lexicon = Lexicon.learn(train, WordList.count([text] * 20))
    lexicon = with_dictionary(lexicon, Dictionary(["toy"], verbs))
    assert choose_lemma(lexicon, "Robs", "PROPN", [(find_rule("Ada", "Ada"), 0)]) == "Robs"


def test_it_is_stored_and_merged_without_its_addresses(with_entries, lexicon, tmp_path):
    lexicon.word_list.save(tmp_path / "words.npz")
    lexicon.merged_with(with_entries).save(tmp_path)
    assert choose_lemma(Lexicon.load(tmp_path), "lice", "NOUN", [(SAME, 0)]) == "louse"
    assert b"example" not in gzip.decompress((tmp_path / "lexicon.json.gz").read_bytes())


def test_without_one_a_common_form_is_preferred_to_a_word_that_no_text_has(lexicon):
    assert choose_lemma(lexicon, "espied", "VERB", [(PAST, 0)]) == "espied"
    assert choose_lemma(lexicon, "zied", "VERB", [(PAST, 0)]) == "zy"  # a rare one may be regular


def lemma_of_wuggim(model):
    [sentence] = distill.load(model).parse_tokens([["The", "wuggim", "sleep", "."]])
    sentence.words[1].upos = "NOUN"
    [parsed] = distill.load(model).reannotate([sentence], keep=["upos"])
    return parsed.words[1].lemma


@pytest.mark.slow
def test_a_runs_parser_has_it_and_the_run_takes_no_other(encoders, tmp_path):
    load(tmp_path, UNIMORPH)
    settings = {"encoder": str(encoders["xlm-roberta"]), "segmenter_epochs": 1}
    settings |= {f"teacher.{key}": value for key, value in {**tiny.TEACHER, "epochs": 1}.items()}
    settings |= {f"student.{key}": value for key, value in {**tiny.STUDENT, "epochs": 1}.items()}
    run = partial(distill.run, treebank=tiny.DEV, corpus=tiny.TEXT, out=tmp_path / "run")
    out = run(dictionary=tmp_path / "words.tsv", settings=settings)
    assert lemma_of_wuggim(out) == "wug"
    assert "Dictionary: words.tsv" in (out / "parser" / "README.md").read_text("utf-8")
    with pytest.raises(InputError, match="--dictionary was"):
        run(settings=settings)


@pytest.mark.slow
def test_adapting_adds_it_to_the_parsers_own(cli, tmp_path):
    load(tmp_path, UNIMORPH)
    options = "--treebank", tiny.DEV, "--dictionary", tmp_path / "words.tsv", "--set", "epochs=1"
    cli("adapt", "en-tiny", *options, "--out", tmp_path / "out")
    assert lemma_of_wuggim(tmp_path / "out") == "wug" != lemma_of_wuggim("en-tiny")
    [sentence] = distill.load(tmp_path / "out").parse("The lake froze.")
    assert sentence.words[2].lemma == "freeze"


def test_text_alone_cannot_use_one(tmp_path):
    load(tmp_path, UNIMORPH)
    with pytest.raises(InputError, match="needs a treebank with lemmas"):
        distill.run(corpus=tiny.TEXT, dictionary=tmp_path / "words.tsv", out=tmp_path / "run")
