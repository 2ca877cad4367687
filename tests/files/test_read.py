"""`distill.read` gives back what `parse` has saved."""

import json
import subprocess
import sys
from dataclasses import replace

import pandas
import pytest

import distill
from distill.files.output_formats import ResultForm, open_file
from distill.ud.conllu import read_conllu
from distill.ud.sentence import EmptyNode
from tests import tiny

RECORDS = [
    {"id": "=r1", "text": 'I don\'t know, "Zoë" said (twice).  NA is null.'},
    {"id": "007", "text": "Mary likes tea and John coffee, but @kim -- not."},
]


@pytest.fixture
def source(save):
    return save("a.jsonl", "\n".join(map(json.dumps, RECORDS)))


@pytest.fixture
def saved(english, source, tmp_path):
    def saved(name, **options):
        return distill.parse_files(english, source, out=tmp_path / name, **options)["written"][0]

    return saved


def with_confidence_rounded(sentence, n_decimals, **changes):
    return [
        replace(word, confidence=round(word.confidence, n_decimals), **changes) for word in sentence
    ]


@pytest.mark.parametrize("name", ["r.jsonl", "r.json.zst", "r.parquet"])
def test_json_and_parquet_keep_every_field(english, source, saved, name):
    found, expected = list(distill.read(saved(name))), list(distill.parse(english, source))
    assert [one.to_json() for one in found] == [one.to_json() for one in expected]
    assert found[0].multiword_tokens and found[0][0].start == 0
    assert [one.comment("newdoc id") for one in found] == ["=r1", None, "007"]


def test_conllu_keeps_all_but_offsets(english, source, saved):
    found = distill.read(saved("r.conllu.gz", confidence=True))
    for sentence, expected in zip(found, distill.parse(english, source), strict=True):
        assert sentence.words == with_confidence_rounded(expected, 2, start=None, end=None)
        assert (sentence.document, sentence.to_conllu()) == (
            expected.document,
            expected.to_conllu(),
        )
    assert {one.confidence for one in distill.read(saved("r.conllu"))} == {None}


@pytest.mark.parametrize("name", ["r.csv", "r.tsv.bz2"])
def test_a_table_keeps_its_words_exactly(english, source, saved, name):
    for found, expected in zip(
        distill.read(saved(name)), distill.parse(english, source), strict=True
    ):
        assert found.words == with_confidence_rounded(expected, 4)
        assert (found.document, found.id) == (expected.document, expected.id)


@pytest.mark.parametrize("output", ["json", "parquet", "csv"])
def test_empty_nodes_come_back(english, tmp_path, output):
    [sentence] = english.parse("Mary likes tea and John coffee.")
    sentence.empty_nodes, sentence[4].deps = [EmptyNode(5, 1, deps="2:conj")], "5.1:nsubj"
    with open_file(tmp_path / "no-ending", output) as writer:
        writer.write(ResultForm(output).text_of(sentence))
    [found] = distill.read(tmp_path / "no-ending")
    assert found.empty_nodes == [EmptyNode(5, 1, deps="_" if output == "csv" else "2:conj")]


@pytest.mark.parametrize("output", ["conllu", "json", "parquet", "csv"])
def test_entities_come_back(english, tmp_path, output):
    [sentence] = english.parse("Anna Weber left.")
    sentence[0].misc, sentence[1].misc = "NER=B-PER", "NER=I-PER"
    with open_file(tmp_path / "saved", output) as writer:
        writer.write(ResultForm(output).text_of(sentence))
    [found] = distill.read(tmp_path / "saved")
    assert [(entity.label, entity.text) for entity in found.entities] == [("PER", "Anna Weber")]


def test_a_table_that_another_program_has_saved_again(saved, tmp_path):
    path, again = saved("r.csv"), tmp_path / "again.csv"
    table = pandas.read_csv(path, dtype=str, keep_default_na=False).assign(note="ok")
    table["confidence"] = table["confidence"].str.replace(".", ",")
    table.columns = table.columns.str.title()
    table[table.columns[::-1]].to_csv(again, sep=";", lineterminator="\r\n", encoding="cp1252")
    assert list(distill.read(again, encoding="cp1252")) == list(distill.read(path))


def test_the_content_tells_the_format(saved):
    expected = [sentence.forms for sentence in distill.read(saved("r.conllu"))]
    for name, output in [("x.csv", "conllu"), ("x.conllu", "json"), ("x.txt", "tsv")]:
        assert [one.forms for one in distill.read(saved(name, output=output))] == expected


def test_several_files_and_a_folder(english, save, tmp_path):
    sources = [save("p10.txt", "Ten."), save("p2.txt", "Two."), save("p3.txt", "")]
    distill.parse_files(english, sources, out=f"{tmp_path}/out/", output="csv", compress="gz")
    save("out/notes.txt", "No result.")
    found = list(distill.read([tmp_path / "out", tiny.DEV]))
    assert [(one.document, one.text) for one in found[:2]] == [
        ("p2.txt", "Two."),
        ("p10.txt", "Ten."),
    ]
    assert found[2:] == list(read_conllu(tiny.DEV)) and found[-1].document


def test_it_is_lazy_but_a_missing_file_is_refused_at_once(saved, tmp_path):
    path = saved("r.jsonl")
    path.write_bytes(path.read_bytes() + b"{broken\n")
    sentences = distill.read(path)
    assert next(sentences).id == "1"
    with pytest.raises(distill.InputError, match=r"r\.jsonl:4: .*Invalid JSON"):
        list(sentences)
    with pytest.raises(distill.InputError, match="no such file"):
        distill.read([path, tmp_path / "absent.conllu"])
    (tmp_path / "empty").mkdir()
    with pytest.raises(distill.InputError, match="holds no file"):
        distill.read(tmp_path / "empty")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "Go."}', ":1: not a sentence .*`words`"),
        ("a.jsonl", '{"words": []}', ":1: a sentence without words"),
        (
            "a.jsonl",
            '\n{"words": [{"id": 1, "form": "a", "head": 2}]}',
            ":2: head 2 is out of range",
        ),
        ("a.conllu", "# c\n1\ta\t_\t_\t_\t_\t2\t_\t_\t_\n", ":2: head 2 is out of range"),
        ("a.csv", "id,text\n1,Go.\n", "no table of words"),
        ("a.csv", "sentence,id,form\n1,1,a\n1,3,c\n", ":2: word 2 has the id 3"),
        ("a.csv", "sentence,id,form\n1,1,a\n2,2,c\n", ":3: word 1 has the id 2"),
        ("a.csv", "sentence,id,form\n1,1,a\n1,x,b\n", ":3: not a sentence .*`id`"),
        ("a.csv", "sentence,id,form\n1,1,a,b\n", ":2: the row has 4 fields"),
        ("a.csv", 'sentence,id,form\n1,1,"a\n', ":2: not a valid table"),
        ("a.csv", 'sentence,id,form\n1,1,"a\nb"\n', ":2: a cell holds a line break"),
        ("a.json", '[{"words": []}]', "a JSON array"),
        ("a.parquet", "PAR1 cut", "cannot be read as Parquet"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(save, name, content, message):
    with pytest.raises(distill.InputError, match=message):
        list(distill.read(save(name, content)))


def test_it_reads_a_pipe_and_imports_nothing_that_runs_a_model(saved):
    program = (
        "import distill, sys; print(distill.word_table(distill.read('-'))['form'][0], "
        "*{'torch', 'onnxruntime', 'tokenizers', 'pandas'} & set(sys.modules))"
    )
    piped = saved("r.tsv").read_bytes()
    assert subprocess.check_output([sys.executable, "-c", program], input=piped).strip() == b"I"
