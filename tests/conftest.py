from pathlib import Path

import pytest
from hypothesis import settings

import distill
from distill.model import devices
from distill.ud.conllu import read_conllu
from tests import tiny

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    kinds = ("xlm-roberta", "roberta", "bert")
    return {kind: tiny.save_encoder(tmp_path_factory.mktemp(kind), kind) for kind in kinds}


@pytest.fixture(scope="session")
def run_settings(encoders):
    return {
        "encoder": str(encoders["xlm-roberta"]),
        **{f"teacher.{key}": value for key, value in tiny.TEACHER.items()},
        **{f"student.{key}": value for key, value in tiny.STUDENT.items()},
    }


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, run_settings):
    """A finished run on the examples. Tests that would change it work on a copy."""
    out = tmp_path_factory.mktemp("tiny") / "run"
    return distill.run(treebank=tiny.TREEBANK, corpus=[tiny.TEXT], out=out, settings=run_settings)


@pytest.fixture(scope="session")
def dev_sentences():
    return list(read_conllu(tiny.DEV))
