import pytest

from distill import InputError
from distill.base.clock import parse_duration
from distill.formats.recipes import (
    RECIPE_FORMAT,
    StudentRecipe,
    TeacherRecipe,
    parse_settings,
    read_toml,
    split_settings,
)
from distill.formats.resources import recipe_names, shipped_folder


def test_the_shared_student_has_the_published_shape():
    recipe = StudentRecipe.load("shared")
    assert (recipe.hidden, recipe.attention_width, recipe.embedding) == (384, 384, 128)
    assert (recipe.layers, recipe.groups, recipe.inner, recipe.activation) == (6, 3, 1024, "gelu")


@pytest.mark.parametrize(
    ("name", "measured"), [("default", "6x256-a192"), ("tiny", "5x192-a128"), ("wide", "6x384")]
)
def test_a_named_recipe_has_the_shape_that_was_measured(name, measured):
    path = shipped_folder("students").parent / "benchmarks" / "shapes" / f"{measured}.toml"
    assert StudentRecipe.load(name).shape_settings() == StudentRecipe.load(path).shape_settings()


@pytest.mark.parametrize("recipe", ["default", "tiny"])
@pytest.mark.parametrize("layers", [4, 9, 12])
def test_without_groups_no_layer_is_shared(recipe, layers):
    assert StudentRecipe.load(recipe, {"layers": layers}).groups == layers


@pytest.mark.parametrize("kind", [TeacherRecipe, StudentRecipe])
def test_shipped_recipes_are_of_the_current_format_and_survive_writing(tmp_path, kind):
    assert "default" in recipe_names(kind.folder)
    for name in recipe_names(kind.folder):
        written = read_toml(shipped_folder(kind.folder) / f"{name}.toml")
        assert written["format_version"] == RECIPE_FORMAT
        (tmp_path / "copy.toml").write_text(kind.load(name).to_toml())
        assert kind.load(tmp_path / "copy.toml") == kind.load(name)


def test_a_wheel_has_its_recipes_inside_the_package(tmp_path, monkeypatch):
    (tmp_path / "students").mkdir()
    (tmp_path / "students" / "packed.toml").touch()
    monkeypatch.setattr("importlib.resources.files", lambda _: tmp_path)
    assert recipe_names("students") == ["packed"]


def test_the_tiny_student_is_narrower_and_shallower():
    tiny, default = StudentRecipe.load("tiny"), StudentRecipe.load()
    for key in ("vocab", "embedding", "hidden", "attention", "inner", "layers"):
        assert getattr(tiny, key) < getattr(default, key)


def test_a_file_from_windows_and_settings_lie_over_the_default(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b"\xef\xbb\xbf# mine\r\nlayers = 12\r\nhidden = 256")
    settings = parse_settings(["hidden=128", "activation = relu", "inherit=false", "epochs=1"])
    expected = {
        "layers": 12,
        "groups": 12,
        "hidden": 128,
        "attention": 0,
        "activation": "relu",
        "inherit": False,
        "epochs": 1,
    }
    assert StudentRecipe.load(path, settings) == StudentRecipe.load().model_copy(update=expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nhiden = 3", r"mine.toml:2: unknown recipe key 'hiden'; did you mean 'hidden'\?"),
        ("layers = 'six'", "mine.toml:1: layers = 'six'"),
        ("layers = 0", "mine.toml:1: layers = 0"),
        ("learning_rate = nan", "mine.toml:1: learning_rate"),
        ("layers = 5\ngroups = 6", "mine.toml:2: groups = 6 does not divide layers = 5"),
        ("layers = 9\ngroups = 6", "groups = 6 does not divide layers = 9"),
        ("heads = 5", "heads = 5 does not divide hidden"),
        ("\n\nlayers 6", "mine.toml:3: not valid TOML"),
        ("format_version = 9", "mine.toml:1: recipe format 9 needs a newer"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        StudentRecipe.load(tmp_path / "mine.toml")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"huge: neither a file nor a named recipe \(default"):
        TeacherRecipe.load("huge")


def test_a_run_gives_a_setting_to_each_recipe_that_has_it():
    settings = {"student.epochs": 5, "epochs": 2, "hidden": 64, "teacher.dropout": 0.2}
    assert split_settings(settings) == ({"epochs": 2, "dropout": 0.2}, {"epochs": 5, "hidden": 64})
    with pytest.raises(InputError, match=r"did you mean 'student\.hidden'"):
        split_settings({"student.hiden": 1})


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("45m", 2700), ("1.5H", 5400), ("1h 30min", 5400), (7, 7)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["90", "0m", "-5m", "soon", "", "5m5"])
def test_unclear_durations_are_refused(text):
    with pytest.raises(InputError, match="--time-budget"):
        parse_duration(text)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_keeps_the_shape_that_it_had(tmp_path, version):
    (path := tmp_path / "old.toml").write_text(f"format_version = {version}\nlayers = 6")
    old, wide = StudentRecipe.load(path), StudentRecipe.load("wide", {"label_scorer": "biaffine"})
    assert old.model_dump(exclude={"label_scorer"}) == wide.model_dump(exclude={"label_scorer"})


@pytest.mark.parametrize("settings", [{"hidden": 320}, {"hidden": 320, "heads": 5}])
def test_attention_follows_a_width_that_is_set(settings):
    assert StudentRecipe.load(settings=settings).attention_width == 320
    assert StudentRecipe.load(settings=settings | {"attention": 80}).attention_width == 80
