"""`parse --engine ray` without a cluster, against the local engine."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from pyarrow import parquet

import distill
from distill.files import chunk_engine, chunks, engines
from distill.files.executors import InThisProcess
from distill.files.worker import ParserSpec
from distill.formats.finding import find_model
from tests import tiny
from tests.files.engine_cases import TEXT, assert_same, save_every_kind, wait_until


@pytest.fixture(autouse=True)
def small_chunks_and_no_ray(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_SIZE", 3000)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setitem(sys.modules, "ray", None)


@pytest.fixture(autouse=True)
def local_is_a_stream(monkeypatch):
    """So that the results of chunks are compared with ones that no chunk had a part in."""
    monkeypatch.setattr(engines, "_share_batches", lambda paths: False)


@pytest.fixture
def in_this_process(monkeypatch):
    """Spares the start of workers, where a test is about cutting and joining."""

    class Inline(InThisProcess):
        def __init__(self, n_workers):
            self.n_workers = lambda: n_workers
            self.close = lambda: None

    monkeypatch.setattr(chunk_engine, "ProcessPool", Inline)


@pytest.fixture
def inputs(tmp_path):
    return save_every_kind(tmp_path)


@pytest.mark.parametrize("output", ["conllu", pytest.param("json", marks=pytest.mark.slow)])
def test_every_kind_gives_the_local_results_and_messages(cli, inputs, save, output):
    command = ["parse", "en-tiny", *inputs, "-", "--output", output, "--on-error", "skip"]
    command += ["--exceptions", save("exceptions", "Prof.\tprofessor\n")]
    local = cli(*command, stdin="From a pipe.")
    in_workers = cli(*command, "--engine", "ray", "--threads", 2, stdin="From a pipe.")
    assert_same(in_workers.out, local.out)
    assert in_workers.err == local.err
    assert "professor" in local.out and "skipped 8 in all" in local.err


def test_several_files_give_in_this_process_what_a_stream_does(cli, inputs, save, monkeypatch):
    long = save("long.txt", "A dog barks. " + "the cat and " * 30)
    command = ["parse", "en-tiny", *inputs[1:], long, "--on-error", "skip", "--max-words", 60]
    streamed = cli(*command)
    monkeypatch.setattr(engines, "_share_batches", lambda paths: True)
    in_chunks = cli(*command)
    assert_same(in_chunks.out, streamed.out)
    assert in_chunks.err == streamed.err and streamed.err.count("Found no sentence end") == 1


@pytest.mark.parametrize("kind", [pytest.param("text", marks=pytest.mark.slow), "lines", "tokens"])
def test_sentences_that_are_too_long(cli, save, kind, request):
    if kind != "text":  # only running text has warnings for a worker to pass on
        request.getfixturevalue("in_this_process")
    source = save("a.txt", TEXT[:7000] + ("\n" + "the cat and " * 30 + "\n" + TEXT[:5000]) * 2)
    command = ["parse", "en-tiny", source, "--input", kind, "--max-words", 40, "--on-error", "skip"]
    local, in_workers = cli(*command), cli(*command, "--engine", "ray")
    assert_same(in_workers.out, local.out)
    assert in_workers.err == local.err != ""


@pytest.mark.slow
def test_a_model_with_a_udpipe_segmenter(cli):
    command = ["parse", tiny.TREES_PARSER, tiny.TEXT]
    assert_same(cli(*command, "--engine", "ray").out, cli(*command).out)


@pytest.mark.parametrize("chunk_size", [1, 3000])
def test_a_paragraph_ends_with_a_space_wherever_a_chunk_ends(
    cli, save, tmp_path, monkeypatch, in_this_process, chunk_size
):
    monkeypatch.setattr(chunks, "CHUNK_SIZE", chunk_size)
    go = "1\tGo" + "\t_" * 7 + "\tSpaceAfter=No\n\n"
    first = save("a.conllu", f"{go}{go}# newpar\n{go}# newpar\nbroken\n\n{go}")
    second = save("b.conllu", f"# newdoc\n{go}")

    def ends_without_space(conllu):
        return ["SpaceAfter=No" in line for line in conllu.splitlines() if line.startswith("1\t")]

    command = ["parse", "en-tiny", first, second, "--engine", "ray"]
    joined = cli(*command, "--on-error", "skip").out
    assert ends_without_space(joined) == [True, False, True, False, True]
    assert joined == cli(*command[:-2], "--on-error", "skip").out
    assert ends_without_space(cli(*command, status=2).out) == [True, False, True]
    cli(*command, "--on-error", "skip", "-o", f"{tmp_path}/out/")
    alone = (tmp_path / "out" / "a.conllu").read_text("utf-8")
    assert ends_without_space(alone) == [True, False, True, True]


def test_a_table_has_the_local_names_and_offsets(english, inputs, tmp_path, in_this_process):
    def table(engine):
        out = tmp_path / f"{engine}.csv"
        files = [inputs[0], inputs[4], inputs[5]]
        distill.parse_files(english, files, out=out, engine=engine, on_error="skip")
        columns = distill.word_table(distill.read(out))
        return [columns[name] for name in ("document", "sentence", "form", "misc", "start", "end")]

    assert table("ray") == table("local")


def test_kept_columns_and_confidence(cli, in_this_process):
    command = ["parse", "en-tiny", tiny.DEV, "--keep", "upos,head,deprel", "--confidence"]
    local = cli(*command).out
    assert "# confidence = 1" in local
    assert_same(cli(*command, "--engine", "ray").out, local)


def test_the_first_fault_stops_it_and_leaves_no_file_or_worker(cli, inputs, tmp_path):
    command = ["parse", "en-tiny", inputs[2], inputs[0], "-o", tmp_path / "r.conllu.gz"]
    children = set(psutil.Process().children())
    assert cli(*command, "--engine", "ray", status=2).err == cli(*command, status=2).err
    assert set(tmp_path.iterdir()) == set(inputs)
    assert set(psutil.Process().children()) <= children


def test_skipping_every_record_fails_and_keeps_the_earlier_result(cli, save, in_this_process):
    source, old = save("a.jsonl", '{"text": "Go"}\n'), save("old.conllu", "old")
    command = ["parse", "en-tiny", source, "--text-column", "txet", "--on-error", "skip", "-o", old]
    assert "nothing is left" in cli(*command, "--engine", "ray", status=2).err
    assert old.read_text("utf-8") == "old"


def test_each_engine_skips_what_the_other_has_done(english, inputs, tmp_path, in_this_process):
    def fill(name, engine):
        settings = {"output": "parquet", "on_error": "skip", "engine": engine}
        return distill.parse_files(english, inputs[1:5], out=f"{tmp_path}/{name}/", **settings)

    local, chunked = fill("a", "local")["written"], fill("b", "ray")["written"]
    assert [path.name for path in chunked] == ["empty.parquet", "records.parquet", "table.parquet"]
    for found, expected in zip(chunked, local, strict=True):
        assert_same(*(json.dumps(parquet.read_table(p).to_pylist()) for p in (found, expected)))
    assert fill("b", "local") == {"written": [], "done_before": chunked}
    local[2].unlink()
    assert fill("a", "ray") == {"written": local[2:], "done_before": local[:2]}


def test_a_node_that_cannot_see_the_model_loads_the_files_that_it_is_sent(english, tmp_path):
    spec = ParserSpec.of(english)
    files = {path.name: path.read_bytes() for path in spec.folder.iterdir()}
    on_node = replace(spec, folder=tmp_path / "absent").load(lambda: files)
    assert on_node.parse("The cat sleeps.") == english.parse("The cat sleeps.")


def test_a_model_that_was_replaced_after_loading_is_refused(tmp_path, in_this_process):
    folder = shutil.copytree(find_model("en-tiny"), tmp_path / "model")
    parser = distill.load(folder)
    shutil.copytree(find_model("nl-tiny"), folder, dirs_exist_ok=True)
    with pytest.raises(distill.InputError, match="load it again"):
        distill.parse_files(parser, tiny.TEXT, out=tmp_path / "r.conllu", engine="ray")


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C to a process group, as a terminal")
def test_ctrl_c_is_quiet_and_keeps_only_whole_results(save, tmp_path):
    files, out = (
        [save("short.txt", "Hello there."), save("long.txt", TEXT * 1000)],
        tmp_path / "out",
    )
    command = [sys.executable, "-m", "distill", "parse", "en-tiny", *files, "-o", f"{out}/"]
    with subprocess.Popen(
        [*command, "--engine", "ray"], stderr=subprocess.PIPE, process_group=0
    ) as process:
        try:
            wait_until((out / "short.conllu").exists)
            os.killpg(process.pid, signal.SIGINT)
            _, printed = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, printed.strip()) == (130, b"")
    assert {path.name for path in out.iterdir()} == {".done", "short.conllu"}
