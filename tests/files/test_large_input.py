"""By default, large input goes to worker processes, and small input does not."""

import shutil
import subprocess
import sys

import onnxruntime
import pytest

import distill
from distill.files import chunk_engine, chunks, engines
from distill.files.passages import Passage, PassageCutter
from distill.formats.finding import find_model
from tests.files.engine_cases import TEXT, assert_same

LARGE = 5000


@pytest.fixture
def pools(monkeypatch):
    """How many workers each pool that was started may have."""
    started = []

    class Counted(chunk_engine.ProcessPool):
        def __init__(self, n_workers):
            started.append(n_workers)
            super().__init__(n_workers)

    monkeypatch.setattr(chunk_engine, "ProcessPool", Counted)
    monkeypatch.setattr(engines, "LARGE_INPUT", LARGE)
    monkeypatch.setattr(chunks, "CHUNK_SIZE", 3000)
    return started


def test_workers_give_what_one_thread_does(cli, save, pools):
    files = [save(f"{number}.txt", TEXT[: LARGE * 3 // 4]) for number in range(2)]
    alone = cli("parse", "en-tiny", *files, "--threads", 1).out
    cli("parse", "en-tiny", files[0], "--threads", 2)
    assert pools == []
    assert_same(cli("parse", "en-tiny", *files, "--threads", 2).out, alone)
    assert pools == [2]


def test_a_parser_whose_folder_is_gone_parses_by_itself(save, tmp_path, pools):
    parser = distill.load(shutil.copytree(find_model("en-tiny"), tmp_path / "copy"), threads=2)
    shutil.rmtree(tmp_path / "copy")
    distill.parse_files(parser, save("a.txt", TEXT[: 2 * LARGE]), out=tmp_path / "a.conllu")
    assert pools == [] and len(list(distill.read(tmp_path / "a.conllu"))) > 50


@pytest.mark.parametrize("kind", ["text", "lines"])
def test_a_pipe_is_answered_at_once_by_workers_too(kind):
    program = (
        "import sys\n"
        "from distill.cli import main as cli\n"
        "from distill.files import chunk_engine, engines, process_pool\n"
        f"engines.LARGE_INPUT = {LARGE}\n"
        "class Pool(process_pool.ProcessPool):\n"
        "    def close(self): print('workers', file=sys.stderr); super().close()\n"
        "chunk_engine.ProcessPool = Pool\n"
        "cli.main()"
    )
    command = [sys.executable, "-c", program, "parse", "en-tiny", "--input", kind, "--threads", "2"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes, encoding="utf-8") as process:
        for text, last in [("The cat sleeps.\n" * 400, "A dog barks."), ("", "A bird sings.")]:
            process.stdin.write(f"{text}{last}\n")
            process.stdin.flush()
            assert f"# text = {last}\n" in iter(process.stdout.readline, "")
        process.stdin.close()
        assert "# text" not in process.stdout.read()
        assert process.stderr.read() == "workers\n"
    assert process.returncode == 0


def test_an_unfinished_sentence_waits_at_a_pause(english):
    cutter, found = PassageCutter(english, 3000), []
    for line in ["The cat sleeps. The dog that\n", "we fed barks.\n"]:
        passages = [*cutter.feed(line), *cutter.pause()]
        read = [passage.read(english.segmenter, english.max_words) for passage in passages]
        found.append([sentence.text for sentences in read for sentence in sentences])
    assert found == [["The cat sleeps."], ["The dog that we fed barks."]]
    assert cutter.rest().read(english.segmenter, english.max_words) == []


def test_tasks_keep_the_order_and_get_smaller_at_the_end():
    given = [(number, Passage(" " * chunks.CHUNK_SIZE, 0, 0, 0)) for number in range(30)]
    tasks = list(chunks.in_tasks(given, lambda: 2))
    assert [numbered for task in tasks for numbered in task] == given
    sizes = list(map(len, tasks))
    assert sizes == sorted(sizes, reverse=True) and sizes[0] == 4 and sizes[-2:] == [1, 1]


@pytest.mark.parametrize(
    "suffix, text", [("txt", "The cat sleeps."), ("conllu", "1\tGo" + "\t_" * 8)]
)
def test_small_files_share_their_batches(english, save, tmp_path, monkeypatch, suffix, text):
    calls = []
    run = onnxruntime.InferenceSession.run
    monkeypatch.setattr(
        onnxruntime.InferenceSession, "run", lambda *given: calls.append(1) or run(*given)
    )
    files = [save(f"{number}.{suffix}", text) for number in range(30)]
    written = distill.parse_files(english, files, out=f"{tmp_path}/out/")["written"]
    assert [len(list(distill.read(path))) for path in written] == [1] * 30
    assert len(calls) <= 2  # the segmenter's and the parser's
