import shutil

import optuna
import pytest
from optuna.trial import TrialState

from distill.formats.folders import FORMAT_VERSION
from distill.search.migration import migrate_study
from distill.search.space import SearchSpace
from distill.search.storage import open_storage
from distill.search.study import SharedStudy, teacher_of_study
from distill.search.sweep import _timed_threads
from tests.conftest import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def open_copy(name, tmp_path):
    out = shutil.copytree(ROOT / "tests" / "promises" / "stored" / name, tmp_path / "sweep")
    study = optuna.load_study(study_name="sweep", storage=open_storage(str(out / "study.log")))
    return SharedStudy(out, None, "sweep", study.user_attrs["settings"])


def test_a_study_of_format_1_has_one_round_and_keeps_its_label_scorer(tmp_path):
    shared, today = open_copy("format-1/sweep", tmp_path), SearchSpace.load(None, {}).recipes
    today.base.values["label_scorer"] = "diagonal"
    migrate_study(shared, today)
    stored = shared.study.user_attrs
    assert stored["recipes"]["base"]["values"]["label_scorer"] == "biaffine"
    assert (stored["rounds"], shared.standings().results(1)[0].LAS) == (1, 22.8)
    assert teacher_of_study(shared.out, None, "sweep") == stored["settings"]["--teacher"]
    assert teacher_of_study(shared.out, None, "other") is None
    assert teacher_of_study(tmp_path, None, "sweep") is None


def test_the_later_rounds_of_format_2_become_studies_once(tmp_path):
    shared, today = open_copy("format-2/rounds", tmp_path), SearchSpace.load(None, {}).recipes
    shared.setdefault("round 3 seconds", 270)
    shared.setdefault("trial 4 round 3", {"outcome": "failed: on purpose", "seconds": 2})
    migrate_study(shared, today)
    assert shared.study.user_attrs["format_version"] == FORMAT_VERSION
    shared.study.set_user_attr("format_version", 2)  # as if it was killed before its last step
    migrate_study(shared, today)

    standings = shared.standings()
    scores = {trial: result.LAS for trial, result in standings.results(2).items()}
    assert scores == {0: 17.26, 1: 18.24, 3: 21.5, 4: 22.48} and standings.lengths == {3: 270}
    states = {record.trial: record.state for record in standings.trials(3)}
    assert states == {1: TrialState.RUNNING, 4: TrialState.FAIL}
    studies = optuna.get_all_study_summaries(open_storage(str(shared.out / "study.log")))
    assert [study.n_trials for study in studies] == [5, 4, 2]
    with shared.claim(3, resume_only=True) as claim:
        assert (claim.folder / "student-3" / "resume.safetensors").is_file()


def test_a_study_keeps_the_threads_that_it_was_timed_on(tmp_path):
    shared = open_copy("format-2/rounds", tmp_path)
    reference = shared.study.user_attrs["reference"]
    shared.study.set_user_attr("reference", reference | {"threads": 8})
    assert _timed_threads(shared) == 8
    assert _timed_threads(SharedStudy(tmp_path / "new", None, "sweep", {})) == 1
