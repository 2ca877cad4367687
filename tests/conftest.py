import gc
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hypothesis import settings

import distill
from distill.cli.main import main
from distill.model import devices
from distill.runtime.enhanced.decoding import GraphDecoder
from distill.ud.conllu import read_conllu
from tests import tiny
from tests.brief_timing import time_briefly

ROOT = Path(__file__).parent.parent

# Tiny models gain nothing from threads, and those of two test workers would wait for each other.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)

# GitHub's macOS runners report a GPU on which every allocation fails.
if os.environ.get("RUNNER_OS") == "macOS":
    torch.mps.is_available = torch.backends.mps.is_available = lambda: False

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Each training ends by collecting garbage, and would go through all that is imported."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def fp32_training():
    """bf16 would spend most of a tiny model's time compiling kernels. One test turns it on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "has_fast_bf16", lambda _: False)
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the treebanks in ../shared/data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def sweeps_time_briefly():
    time_briefly()


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Calls `make(folder)` once for all workers. DISTILL_TEST_CACHE keeps it for later runs."""
    cache = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        cache = cache.parent
    cache = Path(os.environ.get("DISTILL_TEST_CACHE", cache))

    def folder_of(name, make):
        folder, done = cache / "made-once" / name, cache / "made-once" / f"{name}.done"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                make(folder)
                done.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def encoders(made_once):
    return {kind: made_once(kind, partial(tiny.save_encoder, kind=kind)) for kind in tiny.FAMILIES}


@pytest.fixture(scope="session")
def run_settings(encoders):
    return {
        "encoder": str(encoders["xlm-roberta"]),
        **{f"teacher.{key}": value for key, value in tiny.TEACHER.items()},
        **{f"student.{key}": value for key, value in tiny.STUDENT.items()},
    }


@pytest.fixture(scope="session")
def tiny_run(made_once, run_settings):
    """A finished run on the examples. Tests that would change it work on a copy."""
    given = {"treebank": tiny.TREEBANK, "corpus": [tiny.TEXT], "settings": run_settings}
    return made_once("run", lambda out: distill.run(**given, out=out))


@pytest.fixture(scope="session")
def other_language(made_once):
    return made_once("other-language", tiny.save_other_language)


@pytest.fixture(scope="session")
def many(made_once, encoders, other_language):
    """A teacher of two languages, made as the released one is."""
    settings = {**tiny.TEACHER, "epochs": 5, "segmenter_epochs": 1}
    given = {"helper": [tiny.TREEBANK, other_language], "encoder": encoders["xlm-roberta"]}
    return made_once("many", lambda out: distill.teacher(**given, settings=settings, out=out))


@pytest.fixture
def graphs_as_scored(monkeypatch):
    """A tiny model's graphs often contradict its trees. This leaves them as the scorer has them."""
    build = GraphDecoder.__init__

    def without_penalties(decoder, *arguments):
        build(decoder, *arguments)
        decoder._misfit_penalties[:] = 0

    monkeypatch.setattr(GraphDecoder, "__init__", without_penalties)
    monkeypatch.setattr(GraphDecoder, "_without_contradictions", lambda _, edges, *rest: edges)


@pytest.fixture(scope="session")
def dev_sentences():
    return list(read_conllu(tiny.DEV))


@pytest.fixture
def cli(monkeypatch, capsys):
    def call(*arguments, stdin="", status=0):
        monkeypatch.setattr(sys, "argv", ["distill", *map(str, arguments)])
        with tempfile.TemporaryFile("w+", encoding="utf-8") as given:
            given.buffer.write(stdin.encode() if isinstance(stdin, str) else stdin)
            given.seek(0)
            monkeypatch.setattr(sys, "stdin", given)
            with pytest.raises(SystemExit) as ended:
                main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return call


@pytest.fixture
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def browse(browser):
    """Opens a file in Chromium without a network. The page must ask for nothing and run nothing."""
    context = browser.new_context(offline=True)

    def open_page(path):
        page, requests, faults = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(path.as_uri())
        assert (requests, faults) == ([path.as_uri()], [])
        assert not page.locator("script").count()
        return page

    return open_page


@pytest.fixture(scope="session")
def english():
    return distill.load("en-tiny", threads=1)


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(autouse=True)
def usual_garbage_collection():
    """`distill parse` changes it for its whole process, which here is the tests' own."""
    thresholds = gc.get_threshold()
    yield
    gc.set_threshold(*thresholds)
