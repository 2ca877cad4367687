"""Kills, Ctrl-C, a full disk and a diverging loss leave a job that the same command finishes."""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import distill
from distill.model import devices
from distill.pipeline.record import JobRecord
from distill.runtime.parser import Parser
from distill.search.study import SharedStudy
from distill.training import finishing, loop
from tests import tiny
from tests.brief_timing import time_briefly

SHORT = {"teacher.epochs": 2, "teacher.segmenter_epochs": 1, "student.epochs": 1}

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def until_killed(command, arguments, n_renames, delay):
    """In a process of its own, which dies some time after it began to replace its nth file."""
    loop._SECONDS_BETWEEN_SAVES = 0.3
    devices.has_fast_bf16 = lambda _: False
    time_briefly()
    renames = []

    def count(event, _):
        if event == "os.rename":
            renames.append(event)
            if len(renames) == n_renames:
                killer = threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL])
                killer.start() if delay else killer.run()

    sys.addaudithook(count)
    getattr(distill, command)(**arguments)


def finish_through_kills(command, arguments, *, most_renames):
    """Returns how often it was killed. Any other failure fails the test."""
    context, chance = multiprocessing.get_context("forkserver"), random.Random(0)
    context.set_forkserver_preload(["distill.pipeline.run", "distill.search.sweep", __name__])
    for n_kills in range(60):
        moment = chance.randint(2, most_renames + n_kills), chance.choice([0, chance.random() / 5])
        process = context.Process(target=until_killed, args=(command, arguments, *moment))
        process.start()
        process.join()
        if process.exitcode == 0:
            return n_kills
        assert process.exitcode == -signal.SIGKILL, moment
    pytest.fail("the job makes no progress between kills")


def assert_same_weights(one, other):
    weights = (load_file(folder / "model.safetensors") for folder in (one, other))
    torch.testing.assert_close(*weights, atol=1e-3, rtol=1e-3)


@pytest.mark.slow
@needs_signals
def test_a_run_killed_at_random_ends_as_an_unbroken_one(run_settings, tmp_path):
    given = {"treebank": tiny.TREEBANK, "corpus": tiny.TEXT, "settings": run_settings | SHORT}
    out = tmp_path / "killed"
    assert finish_through_kills("run", given | {"out": out}, most_renames=30) >= 3
    unbroken = distill.run(**given, out=tmp_path / "unbroken")
    assert_same_weights(out / "student", unbroken / "student")
    files = [{path.relative_to(one) for path in one.rglob("*")} for one in (out, unbroken)]
    assert all(path.parent.name == "logs" for path in files[0] ^ files[1])


@pytest.mark.slow
@needs_signals
def test_a_sweep_killed_at_random_has_every_trial(tiny_run, tmp_path):
    (tmp_path / "space.toml").write_text("[grid]\ninner = [32, 64]\n")
    settings = {key: value for key, value in tiny.STUDENT.items() if key != "inner"}
    given = {"teacher": tiny_run, "treebank": tiny.TREEBANK, "labels": tiny_run / "labels"}
    given |= {"space": tmp_path / "space.toml", "settings": settings, "trial_words": 3000}
    out = tmp_path / "out"
    assert finish_through_kills("sweep", given | {"out": out}, most_renames=36) >= 2
    trials = json.loads((out / "front.json").read_text("utf-8"))["trials"]
    assert [(one["recipe"]["inner"], bool(one["LAS"])) for one in trials] == [(32, 1), (64, 1)]
    assert not list(out.rglob(".tmp*"))
    for folder in (out, out / "recipes"):  # few kills fall while the front is written
        (folder / ".tmp-0123abcd-half-written").touch()
    distill.sweep(**given, out=out)
    assert not list(out.rglob(".tmp*"))


@pytest.fixture
def student(tiny_run, tmp_path):
    def train(name="student", **settings):
        given = {"teacher": tiny_run, "treebank": tiny.TREEBANK, "labels": tiny_run / "labels"}
        settings = tiny.STUDENT | {"epochs": 0.5} | settings
        return distill.student(**given, settings=settings, out=tmp_path / name)

    return train


def before_step(monkeypatch, number, action):
    """Save at every step, and call `action` with the model before this one."""
    steps, step = [], loop.take_step

    def counted(objective, *rest):
        steps.append(objective)
        if len(steps) == number:
            action(objective.objective)
        return step(objective, *rest)

    monkeypatch.setattr(loop, "take_step", counted)
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
    return steps


@pytest.mark.slow
def test_scoring_goes_on_where_it_stopped(student, monkeypatch):
    expected = distill.info(student("unbroken"))["scores"]
    parts, reannotate = [], Parser.reannotate

    def counted(parser, sentences):
        parts.append(sentences[0].id)
        if len(parts) == 3:
            raise KeyboardInterrupt
        return reannotate(parser, sentences)

    monkeypatch.setattr(finishing, "_SENTENCES_A_PART", 5)
    monkeypatch.setattr(Parser, "reannotate", counted)
    with pytest.raises(KeyboardInterrupt):
        student()
    assert distill.info(student())["scores"] == expected
    assert len(parts) == len(set(parts)) + 1


@pytest.mark.slow
@needs_signals
@pytest.mark.parametrize(
    ("number", "statuses"), [(signal.SIGINT, {130}), (signal.SIGTERM, {-15, 143})]
)
def test_ctrl_c_and_sigterm_save_and_exit_quietly(tiny_run, tmp_path, number, statuses):
    out = tmp_path / "student"
    given = ["--teacher", tiny_run, "--treebank", tiny.TREEBANK, "--labels", tiny_run / "labels"]
    given += ["--out", out, *tiny.as_flags(tiny.STUDENT | {"epochs": 10**6})]
    program = (
        "from distill.training import loop; step = loop.take_step\n"
        "loop.take_step = lambda *inputs: print(flush=True) or step(*inputs)\n"
        "from distill.cli.main import main; main()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, "student", *given], **pipes) as process:
        assert process.stdout.readline()
        process.send_signal(number)
        _, errors = process.communicate()
    assert process.returncode in statuses and b"Traceback" not in errors
    assert (out / "resume.safetensors").exists() and JobRecord.read(out / "job.json").seconds


@contextmanager
def disk_that_fills():
    """Gives a function after which no file can grow past so many bytes."""
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        yield lambda n_bytes: resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_save(student, monkeypatch, tmp_path):
    unbroken = student("unbroken")
    with disk_that_fills() as fill, pytest.raises(distill.InputError, match="cannot be written"):
        steps = before_step(monkeypatch, 6, lambda _: fill(100_000))
        student()
    assert not list(tmp_path.rglob(".tmp*"))
    assert_same_weights(student(), unbroken)
    n_steps = len(steps)
    student("again")
    assert n_steps == len(steps) - n_steps + 1


@pytest.mark.parametrize("command", ["label", "export", "parse"])
def test_a_full_disk_gives_one_line_and_keeps_what_was_there(cli, tiny_run, tmp_path, command):
    out = tmp_path / "out"
    arguments = {
        "label": ["--teacher", tiny_run, "--corpus", tiny.TEXT, "--out", out],
        "export": [tiny_run, "--out", out],
        "parse": [tiny_run, tiny.TEXT, "-o", out],
    }[command]
    limit = ["--max-words", 500] if command == "label" else []
    cli(command, *arguments, *limit)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with disk_that_fills() as fill:
        fill(50_000)
        last = cli(command, *arguments, status=2).err.splitlines()[-1]
    assert last.startswith(f"error: {out}") and "cannot be written" in last
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    cli(command, *arguments)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.slow
def test_a_full_standard_output_gives_one_line(tiny_run):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "distill", "parse", tiny_run]
        ended = subprocess.run(command, input=b"We sat.", stdout=full, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (2, b"error: No space left on device\n")


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_a_study_outlives_half_a_line_in_its_journal(tmp_path):
    shared = SharedStudy(tmp_path, None, "sweep", {})
    shared.setdefault("before", 1)
    with disk_that_fills() as fill, pytest.raises(OSError):
        fill((tmp_path / "study.log").stat().st_size + 20)
        shared.setdefault("lost", 2)
    SharedStudy(tmp_path, None, "sweep", {}).setdefault("after", 3)
    kept = SharedStudy(tmp_path, None, "sweep", {}).study.user_attrs
    assert [kept.get(key) for key in ("before", "lost", "after")] == [1, None, 3]


@pytest.mark.slow
def test_a_diverged_run_goes_on_at_a_lower_rate(tiny_run, tmp_path, monkeypatch):
    out, settings = tmp_path / "run", tiny.STUDENT | {"epochs": 0.5}
    given = {"teacher": tiny_run, "treebank": tiny.TREEBANK, "corpus": tiny.TEXT}

    def spoil(objective):
        objective.network.encoder.positions.data.fill_(torch.nan)

    before_step(monkeypatch, 6, spoil)
    with pytest.raises(distill.InputError, match=r"step 5; .* lower --set student\.learning_rate"):
        distill.run(**given, out=out, settings=settings)
    saved = load_file(out / "student" / "resume.safetensors")
    assert all(tensor.isfinite().all() for tensor in saved.values())
    with pytest.raises(distill.InputError, match="dropout was"):
        distill.run(**given, out=out, settings=settings | {"dropout": 0.3})
    distill.run(**given, out=out, settings=settings | {"learning_rate": 1e-3})
    with pytest.raises(distill.InputError, match=r"learning_rate was 0\.001"):
        distill.run(**given, out=out, settings=settings)


@pytest.mark.slow
def test_weights_that_a_step_has_broken_are_never_saved(student, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(distill.InputError, match="lower --set learning_rate"):
        student(learning_rate=1e30)
    assert_same_weights(student(), student("unbroken"))


@pytest.mark.slow
def test_two_exports_into_one_folder_leave_one_whole_parser(tiny_run, tmp_path):
    def export(precision):
        with suppress(distill.InputError):
            distill.export(tiny_run, out=tmp_path / "parser", precision=precision)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(export, ["int8", "fp32"]))
    assert [path.name for path in tmp_path.iterdir()] == ["parser"]
    is_int8 = b"MatMulIntegerToFloat" in (tmp_path / "parser" / "model.onnx").read_bytes()
    assert is_int8 == (distill.info(tmp_path / "parser")["precision"] == "int8")
