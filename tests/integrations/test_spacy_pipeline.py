"""`load_spacy`, noun chunks and token extensions."""

import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.pipeline.functions import merge_noun_chunks
from spacy.tokens import Doc

import distill
from distill.formats.finding import find_model
from distill.integrations.spacy.pipeline import load_spacy
from distill.runtime.segmenting.multiwords import MultiwordRules

REPORT = "She sent the report to the manager on Monday."
CONTRACTED = "Sie wartet beim Bahnhof und geht zur Schule."
REPORT_CHUNKS = ["She", "the report", "the manager", "Monday"]


def with_component(language, model):
    nlp = spacy.blank(language)
    nlp.add_pipe("ud_distill", config={"model": model, "threads": 1})
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return load_spacy("en", threads=1)


@pytest.fixture(scope="module")
def component():
    return with_component("en", "en")


@pytest.fixture(scope="module")
def german():
    return load_spacy("de-tiny", threads=1)


def chunks(text):
    return [chunk.text for chunk in text.noun_chunks]


def edges(token):
    return [(head.text, label) for head, label in token._.ud_enhanced]


def test_the_pipeline_has_the_parsers_own_words_and_analysis(nlp, component):
    text = "I don't read Kim's e-mail.  She came and left.\n"
    doc, expected = nlp(text), distill.load("en").parse(text)
    assert nlp.lang == "en" and "e-mail" not in [token.text for token in component(text)]
    assert [token.text for token in doc[:7]] == ["I", "do", "n't", "read", "Kim", "'s", "e-mail"]
    for span, sentence in zip(doc.sents, expected, strict=True):
        tokens = [token for token in span if not token.is_space]
        for token, word in zip(tokens, sentence.words, strict=True):
            assert (token.text, token.lemma_, token.pos_) == (word.form, word.lemma, word.upos)
            assert token.head == (tokens[word.head - 1] if word.head else token)
            assert token._.ud_confidence == pytest.approx(word.confidence, abs=0.02)


@given(st.lists(st.sampled_from([*" \n\t\u00a0\u200b\0.😀", "e\u0301", "don't", "Hi", "\r\n"])))
def test_the_text_is_kept_whatever_its_spacing(nlp, parts):
    text = "".join(parts)
    doc = nlp(text)
    assert doc.text == "".join(span.text_with_ws for span in doc.sents) == text
    assert all([token.dep_ for token in span].count("ROOT") == 1 for span in doc.sents)


def test_a_token_that_does_not_spell_its_words_stands_for_the_highest(monkeypatch):
    contractions = {"wanna": ["want", "to"], "onna": ["on", "the"]}
    monkeypatch.setattr(MultiwordRules, "split", lambda _, form: contractions.get(form))
    text = "We wanna sleep onna beach."
    doc = load_spacy("en", threads=1)(text)
    assert doc.text == text and doc[1]._.ud_words == ("want", "to") and not doc[0]._.ud_words
    assert [(token.lemma_, token.dep_, token.head.text) for token in doc[:5]] == [
        ("we", "nsubj", "wanna"),
        ("want", "ROOT", "wanna"),
        ("sleep", "xcomp", "wanna"),
        ("on", "case", "beach"),
        ("beach", "obl", "sleep"),
    ]


def test_enhanced_edges_lead_to_tokens_in_a_slice_too(nlp, component):
    for pipeline in (nlp, component):
        doc = pipeline("It rained. Mary  came and left.")
        assert edges(doc[3]) == [("came", "nsubj"), ("left", "nsubj")]
        assert edges(doc[5]) == [("came", "ROOT")] and edges(doc[4]) == []
        assert edges(doc[3:6].as_doc(copy_user_data=True)[0]) == [("came", "nsubj")]
        assert 0.5 < doc[3]._.ud_confidence <= 1 and doc[4]._.ud_confidence is None


def analysis(doc):
    return [(t.text, t.lemma_, t.pos_, t.dep_, t.head.i, t._.ud_words) for t in doc]


def test_the_component_parses_a_contraction_as_load_spacy_does(german):
    doc = with_component("de", "de-tiny")(CONTRACTED)
    assert analysis(doc) == analysis(german(CONTRACTED))
    assert (doc[2].pos_, doc[2].dep_, doc[2]._.ud_words) == ("ADP", "case", ("bei", "dem"))


def test_given_tokens_stay_whole_though_they_spell_their_words(nlp):
    doc = nlp(Doc(nlp.vocab, ["I", "don't", "know"]))
    assert (doc[1].lemma_, doc[1].dep_, doc[1]._.ud_words) == ("do", "aux", ("do", "n't"))


def test_the_tokenizers_own_words_are_not_cut_again(monkeypatch):
    contractions = {"takeitall": ["takeit", "all"], "takeit": ["take", "it"]}
    monkeypatch.setattr(MultiwordRules, "split", lambda _, form: contractions.get(form))
    doc = load_spacy("en-tiny", threads=1)("We takeitall")
    assert [(t.text, t._.ud_words) for t in doc] == [("We", None), ("takeit", None), ("all", None)]


def test_the_words_of_a_token_are_a_tuple_after_saving_too(german):
    doc = Doc(german.vocab).from_bytes(german(CONTRACTED).to_bytes())  # as under n_process
    assert doc[2]._.ud_words == ("bei", "dem")


def test_a_merged_token_has_the_edges_and_confidence_of_its_top_word(nlp):
    doc = nlp("It rained. The old dog came and chased a cat.")
    confidence = doc[5]._.ud_confidence
    assert doc[3]._.ud_confidence != confidence
    doc = merge_noun_chunks(doc)
    for merged in (doc, doc[3:].as_doc(copy_user_data=True)):
        [dog] = [token for token in merged if token.text == "The old dog"]
        assert edges(dog) == [("came", "nsubj"), ("chased", "nsubj")]
        assert dog._.ud_confidence == confidence
    assert edges(doc[7]) == [("chased", "obj")]
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[4:7])
    assert edges(doc[3]) == [("came and chased", "nsubj")]
    assert edges(doc[4]) == [("came and chased", "ROOT")]


def test_a_merged_contraction_is_parsed_anew_as_one_word(german):
    doc = german(CONTRACTED)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:4])
    doc = german(doc)
    fresh = german(Doc(german.vocab, [token.text for token in doc]))
    assert analysis(doc) == analysis(fresh) and doc[2]._.ud_words is None
    assert doc[2]._.ud_confidence == fresh[2]._.ud_confidence


@pytest.fixture
def with_entities(monkeypatch):
    """The parser marks entities as one that has learned them does."""
    tags = {"Anna": "B-PER", "Weber": "I-PER", "Ghana": "B-LOC", "Kim": "B-PER", "'s": "B-ODD"}
    parse_tokens = distill.Parser.parse_tokens

    def marking(*arguments):
        for sentence in parse_tokens(*arguments):
            for word in sentence:
                word.misc = f"NER={tags[word.form]}" if word.form in tags else "_"
            yield sentence

    monkeypatch.setattr(distill.Parser, "parse_tokens", marking)


def entities(doc):
    return [(entity.label_, entity.text) for entity in doc.ents]


def test_the_parsers_entities_become_the_documents(nlp, component, with_entities):
    for pipeline in (nlp, component):
        doc = pipeline("I don't know. Anna  Weber left Ghana.")
        assert entities(doc) == [("PER", "Anna  Weber"), ("LOC", "Ghana")]
    assert entities(nlp(Doc(nlp.vocab, ["Kim's", "dog"]))) == [("PER", "Kim's")]


def test_another_components_entities_stay(component, with_entities):
    words = ["Anna", "Weber", "left", "Ghana", "today"]
    doc = component(Doc(component.vocab, words, ents=["O", "B-ORG", "O", "O", "B-DATE"]))
    assert entities(doc) == [("ORG", "Weber"), ("LOC", "Ghana"), ("DATE", "today")]


def test_a_parser_without_entities_leaves_them_unset():
    assert not load_spacy("nl-tiny", threads=1)("Anna Weber vertrok.").has_annotation("ENT_IOB")


def test_the_english_pipeline_has_entities(nlp):
    assert entities(nlp("Anna Weber left Boston.")) == [("PER", "Anna Weber"), ("LOC", "Boston")]


def test_english_noun_chunks(nlp, component):
    for pipeline in (nlp, component):
        assert chunks(pipeline(REPORT)) == REPORT_CHUNKS
        doc = pipeline("It rains. Barack Obama and Kim's very old  dog are good friends of mine.")
        expected = ["Barack Obama", "Kim's very old  dog", "good friends", "mine"]
        assert chunks(list(doc.sents)[1]) == expected


def test_dutch_noun_chunks():
    text = "Zij stuurde het lange verslag op maandag naar de zus van Jan van Dijk."
    for pipeline in (load_spacy("nl", threads=1), with_component("nl", "nl")):
        expected = ["Zij", "het lange verslag", "maandag", "de zus", "Jan van Dijk"]
        assert chunks(pipeline(text)) == expected


def test_german_noun_chunks():
    rows = [
        ("Anna", "PROPN", "nsubj", 2),
        ("Weber", "PROPN", "flat", 0),
        ("bringt", "VERB", "ROOT", 2),
        ("den", "DET", "det", 7),
        ("von", "ADP", "case", 5),
        ("ihm", "PRON", "obl", 6),
        ("geschriebenen", "ADJ", "amod", 7),
        ("Brief", "NOUN", "obj", 2),
        ("zum", "ADP", "case", 9),
        ("Haus", "NOUN", "obl", 2),
        ("ihrer", "DET", "det:poss", 11),
        ("Mutter", "NOUN", "nmod", 9),
    ]
    words, pos, deps, heads = map(list, zip(*rows, strict=True))
    doc = Doc(with_component("de", "nl").vocab, words, pos=pos, deps=deps, heads=heads)
    assert chunks(doc) == ["Anna Weber", "den von ihm geschriebenen Brief", "Haus", "ihrer Mutter"]


def test_another_parsers_labels_keep_spacys_own_noun_chunks(component):
    tree = {"pos": ["VERB", "DET", "NOUN"], "deps": ["ROOT", "det", "dobj"], "heads": [0, 2, 0]}
    assert chunks(Doc(component.vocab, ["Send", "the", "report"], **tree)) == ["the report"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["nlp", "component"])
def test_all_of_it_survives_other_processes_a_pickle_and_the_disk(request, kind, tmp_path):
    def findings(doc):
        return doc.to_json(), chunks(doc), [edges(token) for token in doc]

    pipeline, texts = request.getfixturevalue(kind), [REPORT, "I don't read e-mail.", ""]
    expected = [findings(pipeline(text)) for text in texts]
    assert list(map(findings, pipeline.pipe(texts, n_process=2, batch_size=1))) == expected
    assert list(map(findings, pickle.loads(pickle.dumps(pipeline)).pipe(texts))) == expected

    pipeline.to_disk(tmp_path / "saved")
    program = (
        "import spacy, sys; doc = spacy.load('saved')(sys.argv[1]); "
        "print(*doc.noun_chunks, len(doc))"
    )
    text = f"{REPORT} I read e-mail."
    printed = subprocess.check_output(
        [sys.executable, "-c", program, text], cwd=tmp_path, text=True
    )
    assert printed == f"{' '.join(chunks(pipeline(text)))} {len(pipeline(text))}\n"


@pytest.mark.slow
def test_the_words_of_a_token_are_the_same_from_other_processes(german):
    for doc in german.pipe([CONTRACTED] * 2, n_process=2, batch_size=1):
        assert analysis(doc) == analysis(german(CONTRACTED))


def test_without_spacy_only_calling_it_fails(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(distill.InputError, match="needs spacy; install ud-distill with its extra"):
        load_spacy("en")


def test_a_pipeline_is_not_saved_with_another_model_than_it_loaded(tmp_path):
    folder = shutil.copytree(find_model("en-tiny"), tmp_path / "parser")
    nlp = distill.load_spacy(folder)
    shutil.copytree(find_model("nl-tiny"), folder, dirs_exist_ok=True)
    with pytest.raises(distill.InputError, match="was changed after it was loaded"):
        nlp.to_disk(tmp_path / "saved")
