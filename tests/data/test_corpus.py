import gzip
import itertools
from collections import Counter

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distill.base.errors import InputError
from distill.base.files import read_lines
from distill.data import corpus, wrapping
from distill.data.corpus import (
    Corpus,
    corpus_fingerprints,
    read_corpus,
)
from distill.data.held_out import sentence_key
from distill.data.language import warn_if_other_language
from distill.ud.conllu import read_conllu


def check_corpus(sources, *, encoding=None):
    Corpus(sources, 0, encoding).check_readable()


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def save_parquet(path, **columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    return path


def numbered(path, prefix, n_lines):
    return save(path, "".join(f"{prefix} {n}\n" for n in range(n_lines)))


def test_every_kind_of_file_in_a_folder(tmp_path):
    folder = tmp_path / "text [1]"
    save(folder / "a.txt", "\ufeff one \r\n\r\ncafe\u0301\r\ncafé")
    save(folder / "b.JSONL.GZ", gzip.compress(b'{"text": "two\\nthree"}\n\n{"text": null}'))
    save(folder / "AA" / "wiki_00", '{"id": 1, "text": "four \\ud83d"}')
    save(folder / "c.conllu", "1\tfive" + "\t_" * 8)
    save_parquet(folder / "d.parquet", text=["six\none", None])
    packed = save_parquet(tmp_path / "e.parquet", text=["seven"]).read_bytes()
    save(folder / "e.parquet.gz", gzip.compress(packed))
    save(folder / ".git" / "index", b"\xff")
    save(folder / "README.md", "About this corpus")
    check_corpus([folder])
    expected = ["one", "café", "two", "three", "four \ufffd", "five", "six", "seven"]
    assert sorted(read_corpus([folder], seed=0)) == sorted(expected)
    assert sorted(read_corpus([tmp_path / "**" / "*.txt"], seed=0)) == ["café", "one"]


def test_the_stream_is_seeded_mixed_and_complete(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "SHUFFLED_LINES", 20)
    sources = [numbered(tmp_path / name, name, 300) for name in "ab"]
    lines = list(read_corpus([*sources, sources[0]], seed=1))
    assert len(lines) == len(set(lines)) == 600
    assert {line[0] for line in lines[:20]} == {"a", "b"}
    assert lines == list(read_corpus(sources, seed=1))
    assert lines != list(read_corpus(sources, seed=2))


@pytest.mark.parametrize("n_buffered", [600, 100_000])
def test_long_sentences_can_come_first_but_paragraphs_no_sooner(tmp_path, monkeypatch, n_buffered):
    monkeypatch.setattr(corpus, "SHUFFLED_LINES", n_buffered)
    lengths = {"short": 5, "long": 30, "paragraph": 300}
    lines = [f"{kind} {n}{' word' * lengths[kind]}." for n in range(300) for kind in lengths]
    text = Corpus([save(tmp_path / "a", "\n".join(lines))], 0, None)

    def first_kinds(**options):
        ordered = list(text.lines(**options))
        assert sorted(ordered) == sorted(lines)
        return Counter(line.split()[0] for line in ordered[:300])

    assert first_kinds() == pytest.approx(dict.fromkeys(lengths, 100), abs=25)
    favoured = first_kinds(favour_long=True)
    assert favoured["short"] < 15
    assert favoured["long"] == pytest.approx(favoured["paragraph"], abs=40)


def test_reading_is_lazy_and_memory_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "SHUFFLED_CHARACTERS", 100)
    monkeypatch.setattr(corpus, "REMEMBERED_LINES", 10)
    monkeypatch.setattr(wrapping, "WINDOW_LINES", 10)
    text = "rare\n" + "".join(f"line {n}\ncommon\n" for n in range(99)) + "rare\n"
    lines = list(read_corpus([save(tmp_path / "a", text)], seed=0))
    assert (lines.count("common"), lines.count("rare")) == (1, 2)
    assert next(read_corpus([save(tmp_path / "b", text.encode() + b"\xff")], seed=0))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("missing.txt", None, "no such file"),
        ("*.txt", None, "no file matches"),
        (".", None, "holds no files"),
        ("a.txt", " \n\n", "is empty"),
        ("a.txt", b"fine\ncaf\xe9\n", ":2: .*--encoding"),
        ("a.gz", gzip.compress(b"text\n" * 99, mtime=0)[:-9], "truncated"),
        ("a.xml", '<mediawiki xml:lang="nl">\n', "hf:wikimedia/wikipedia:CONFIG"),
        ("a.jsonl", '{"body": "a"}', ":1: no `text` field; found: body"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', ":2: not valid JSON"),
        ("a.jsonl", '{"text": 3}', "not a string"),
        ("a.json", '["a"]', "one JSON object a line"),
        ("a.parquet", "text", "as Parquet"),
    ],
)
def test_refusals(tmp_path, name, data, cause):
    if data is not None:
        save(tmp_path / name, data)
    with pytest.raises(InputError, match=cause):
        check_corpus([tmp_path / name])


def test_parquet_needs_a_text_column(tmp_path):
    with pytest.raises(InputError, match="no `text` field; found: body"):
        check_corpus([save_parquet(tmp_path / "a.parquet", body=["a"])])


def test_the_check_reads_only_the_start_but_of_every_file(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "CHECKED_CHARACTERS", 100)
    save(tmp_path / "a.txt", b"line\n" * 99 + b"\xff")
    check_corpus([tmp_path])
    save(tmp_path / "b.png", b"\x89PNG")
    with pytest.raises(InputError, match=r"b\.png:1:"):
        check_corpus([tmp_path])


def test_a_hub_data_set_from_local_parquet(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "toy").mkdir()
    save_parquet(tmp_path / "toy" / "train.parquet", text=["one\n\ntwo"])
    check_corpus(["hf:toy"])
    assert sorted(read_corpus(["hf:toy:default"], seed=0)) == ["one", "two"]
    with pytest.raises(InputError, match=r"^hf:toy:other: cannot be read"):
        check_corpus(["hf:toy:other"])


@pytest.mark.parametrize("n_lines", [1, 5000])
def test_fingerprints_follow_content_not_paths(tmp_path, monkeypatch, n_lines):
    monkeypatch.setattr(corpus, "FINGERPRINTED_BYTES", 4096)
    first, moved = (numbered(tmp_path / name, "line", n_lines) for name in ("a", "b/c"))
    edited = save(tmp_path / "d", first.read_bytes()[:-1] + b"!")
    prints = corpus_fingerprints([first, moved.parent, edited, "hf:a", "hf:b"])
    assert prints[0] == prints[1]
    assert len(set(prints)) == 4


def test_sentence_keys():
    assert sentence_key("Het CAFE\u0301, nr. 1!") == sentence_key("het café nr 1") == "hetcafénr1"
    assert sentence_key("கடல்") != sentence_key("கடல")


@given(st.lists(st.text("aéß1ไก่", min_size=1)), st.sampled_from([" ", ", ", "\xa0", "—"]))
def test_separators_do_not_change_a_key(words, separator):
    assert sentence_key(separator.join(words).upper()) == sentence_key("".join(words))


@pytest.mark.parametrize("name", ["nl_alpino", "en_ewt", "de_gsd", "ta_ttb", "th_tud", "vi_vtb"])
def test_only_other_languages_raise_the_alarm(shared_data, caplog, name):
    def sentences(part):
        path = shared_data / "treebanks" / name / f"{name}-ud-{part}.conllu.xz"
        return list(itertools.islice(read_conllu(path), 400))

    train = sentences("train")
    for path in (shared_data / "corpora").iterdir():
        caplog.clear()
        warn_if_other_language(list(itertools.islice(read_lines(path), 300)), train)
        assert bool(caplog.records) == (path.name[:2] != name[:2]), path.name
