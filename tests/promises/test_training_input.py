"""Odd training data is learned from, with a warning. Bad data is refused before any work."""

import gzip
import json
import lzma
import re
import shutil
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

import distill
from distill.formats.folders import read_config
from distill.teaching.label_cache import LabelCache
from distill.ud.conllu import read_conllu
from tests import tiny

TRAIN = tiny.TREEBANK / "en_example-ud-train.conllu"
QUICK = {**tiny.TEACHER, "epochs": 1, "segmenter_epochs": 1}
ROWS = "1\tWe\twe\tPRON\t_\t_\t2\tnsubj\t_\t_\n2\tsat\tsit\tVERB\t_\t_\t0\troot\t_\t_\n\n"


def write(path, sentences, **columns):
    """With these columns of every word replaced."""
    changed = (
        replace(sentence, words=[replace(word, **columns) for word in sentence.words])
        for sentence in sentences
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(sentence.to_conllu() for sentence in changed), encoding="utf-8")
    return path


@pytest.mark.slow
def test_twenty_sentences_of_two_treebanks_with_gaps(cli, encoders, tmp_path):
    sentences = [sentence for sentence in read_conllu(TRAIN) if not sentence.empty_nodes]
    for name, part in (("train", sentences[:10]), ("dev", sentences[10:14])):
        write(tmp_path / "a" / f"{name}.conllu", part, xpos="_")
    write(tmp_path / "a" / "test.conllu", sentences[14:18], upos="SYM", deprel="reparandum")
    write(tmp_path / "b" / "train.conllu", sentences[20:31], xpos="_", lemma="_", deps="_")
    treebanks = [f"--treebank={tmp_path / name}" for name in "ab"]
    settings = tiny.as_flags(QUICK | {"encoder": encoders["xlm-roberta"]})
    warnings = cli("teacher", *treebanks, "--out", tmp_path / "teacher", *settings).err
    for once in ("Only 20 training", "treebank has no xpos;", "2 has no lemma;"):
        assert warnings.count(once) == 1, once
    scores = distill.info(tmp_path / "teacher")["scores"]
    assert scores["UPOS"] == scores["LAS"] == 0 < scores["UAS"]
    [sentence] = distill.load(tmp_path / "teacher").parse("We sat")
    assert all(word.xpos == "_" != word.lemma and word.deps != "_" for word in sentence.words)


def test_an_unknown_script_is_reported_before_training(encoders, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("distill.teaching.teacher_training.train", lambda *_, **__: 1 / 0)
    treebank = write(tmp_path / "ka.conllu", list(read_conllu(tiny.DEV)), form="ქართული")
    with pytest.raises(ZeroDivisionError):
        settings = {"encoder": str(encoders["bert"]), "segmenter_epochs": 1}
        distill.teacher(treebank=treebank, settings=settings, out=tmp_path / "t")
    assert "100% of the treebank's pieces are unknown" in caplog.text


def test_a_corpus_in_another_language_gets_a_warning(cli, tiny_run, tmp_path):
    corpus = Path(tiny.__file__).with_name("afrikaans.txt")
    given = ["--corpus", corpus, "--out", tmp_path / "labels", "--max-words", 100]
    assert "language" in cli("label", "--teacher", tiny_run, *given).err


@pytest.mark.parametrize("width", [70, 200, 1000])
def test_held_out_sentences_in_running_text_are_not_labelled(tiny_run, tmp_path, width):
    held_out = [sentence.text for path in (tiny.DEV, tiny.TEST) for sentence in read_conllu(path)]
    new = "We saw 1234 cats in the garden, and all of them were asleep under the old tree."
    paragraphs = (" ".join(held_out[start : start + 8]) for start in range(0, len(held_out), 8))
    lines = [textwrap.fill(paragraph, width) for paragraph in paragraphs]
    (tmp_path / "text.txt").write_text("\n".join([*lines, "", *textwrap.wrap(new, width)]))
    labels = distill.label(teacher=tiny_run, corpus=tmp_path / "text.txt", out=tmp_path / "labels")
    cache = LabelCache.open(labels, read_config(tiny_run / "teacher").identity)
    labelled = "".join(form for forms in cache.sentences("corpus") for form in forms)
    # The segmenter may cut a quotation mark off a held-out sentence.
    assert labelled.strip('"') == new.replace(" ", "")


def test_a_treebank_in_another_language_than_the_teachers_is_refused(
    refusal, tiny_run, shared_data, tmp_path
):
    german = shared_data / "treebanks" / "de_gsd" / "de_gsd-ud-dev.conllu.xz"
    message = refusal("student", teacher=tiny_run, treebank=german, out=tmp_path / "out")
    assert message.startswith("de_gsd: holds another language than en_example")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["run", "student"])
def test_a_released_parser_is_no_teacher(refusal, tmp_path, command):
    message = refusal(command, teacher="en", treebank=tiny.TREEBANK, out=tmp_path / "out")
    assert message.startswith("en: is a released parser, not a teacher")


def test_a_book_on_one_line_is_labelled_in_parts_and_once(tiny_run, tmp_path):
    (tmp_path / "book.txt").write_text(" ".join(f"We saw {n} cats." for n in range(1000)))
    given = {"teacher": tiny_run, "corpus": tmp_path / "book.txt", "out": tmp_path / "labels"}
    identity = read_config(tiny_run / "teacher").identity
    cache = LabelCache.open(distill.label(**given, max_words=1000), identity)
    assert 0 < cache.n_words("corpus") <= 1000
    cache = LabelCache.open(distill.label(**given), identity)
    text = "".join(form for forms in cache.sentences("corpus") for form in forms)
    numbers = list(map(int, re.findall(r"saw(\d+)cats", text)))
    assert numbers == sorted(set(numbers)) and numbers[-1] == 999
    assert len(numbers) >= 900  # the limit cuts off the rest of one part


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (ROWS + ROWS.replace("\t", " "), 4, "needs tabs"),
        (ROWS + ROWS.replace("\tnsubj", ""), 4, "expected 10 columns"),
        (ROWS + ROWS.replace("2\tsat", "3\tsat"), 5, "out of order"),
        (ROWS + ROWS.replace("2\tnsubj", "9\tnsubj"), 4, "out of range"),
        (ROWS + ROWS.replace("2\tnsubj", "1\tnsubj"), 4, "cycle"),
        (ROWS + ROWS.replace("0\troot", "1\tdep"), 4, "no root"),
        (ROWS.replace("We", "_").replace("sat", "_") * 2, 1, "licence"),
        (ROWS + ROWS.replace("We", "Zo\udceb"), 4, "--encoding"),
    ],
)
def test_a_bad_treebank_is_refused(refusal, tmp_path, content, line, cause):
    path = tmp_path / "bad.conllu"
    path.write_bytes(content.encode(errors="surrogateescape"))
    message = refusal("run", treebank=path, out=tmp_path / "out")
    assert message.startswith(f"{path}:{line}: ") and cause in message
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("dump.xml", b'<mediawiki xml:lang="nl">\n<page>\n', ":1: .*hf:wikimedia/wikipedia:CONFIG"),
        ("cut.txt.gz", gzip.compress(tiny.TEXT.read_bytes())[:-50], ": the archive is truncated"),
        ("cut.txt.xz", lzma.compress(tiny.TEXT.read_bytes())[:-50], ": the archive is truncated"),
        ("latin.txt", b"We sat.\nZo\xeb sat.\n", ":2: .*--encoding"),
    ],
    ids=["dump", "gz", "xz", "latin"],
)
def test_a_bad_corpus_is_refused(refusal, run_settings, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    given = {"treebank": tiny.TREEBANK, "corpus": tmp_path / name, "settings": run_settings}
    assert re.search(name + cause, refusal("run", **given, out=tmp_path / "out"))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("layers = 4\nhiden = 64\n", ":2: unknown recipe key 'hiden'; did you mean 'hidden'?"),
        ("layers = 5\ngroups = 2\n", ":2: groups = 2 does not divide layers = 5"),
    ],
)
def test_a_bad_recipe_is_refused(refusal, tmp_path, recipe, cause):
    path = tmp_path / "mine.toml"
    path.write_text(recipe)
    assert (
        refusal("run", treebank=tiny.TREEBANK, student=path, out=tmp_path / "o") == f"{path}{cause}"
    )


def test_an_encoder_that_cannot_be_downloaded_is_refused(refusal, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route\nto the hub")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    message = refusal("teacher", treebank=tiny.TREEBANK, encoder="some/model", out=tmp_path / "t")
    assert message == "some/model: cannot be downloaded: no route"


def test_an_output_folder_that_cannot_be_written_is_refused(refusal, run_settings, tmp_path):
    (tmp_path / "file").touch()
    out = tmp_path / "file" / "run"
    message = refusal("run", treebank=tiny.TREEBANK, out=out, settings=run_settings)
    assert message.startswith(f"{out}: cannot be written")


@pytest.mark.parametrize("kind", ["parser", "student"])
def test_a_damaged_or_newer_model_is_refused(refusal, tiny_run, tmp_path, kind):
    folder = shutil.copytree(tiny_run / kind, tmp_path / kind)
    [weights] = folder.glob("model.*")
    weights.write_bytes(weights.read_bytes()[:-100])
    assert refusal("parse", folder, tiny.TEST).startswith(f"{weights}: ")
    config = json.loads((folder / "config.json").read_text("utf-8"))
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    assert "format version 99 needs a newer" in refusal("parse", folder, tiny.TEST)
