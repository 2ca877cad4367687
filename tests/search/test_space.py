import pytest

from distill import InputError
from distill.formats.recipes import StudentRecipe
from distill.search.space import SearchSpace


@pytest.fixture
def space(tmp_path):
    def load(text, **settings):
        (tmp_path / "space.toml").write_bytes(text.encode())
        return SearchSpace.load(tmp_path / "space.toml", settings)

    return load


def test_the_default_space_holds_the_named_recipes_which_go_first():
    found = SearchSpace.load(None, {})
    assert list(found.distributions) == [
        *("vocab", "embedding", "hidden", "attention", "inner", "layers"),
        *("tag_width", "learning_rate"),
    ]
    assert list(found.named)[:2] == ["default", "tiny"]
    assert all(
        found.point_of(one).keys() == found.distributions.keys() for one in found.named.values()
    )


def test_a_grid_has_each_point_once(space):
    grid = space('base = "tiny"\n[grid]\nlayers = [3, 6, 3]\nactivation = ["gelu", "relu"]')
    recipes = [grid.recipe_at(grid.grid_point(index)) for index in range(grid.n_points)]
    assert [(one.layers, one.activation) for one in recipes] == [
        (layers, activation) for layers in (3, 6) for activation in ("gelu", "relu")
    ]
    assert {one.hidden for one in recipes} == {StudentRecipe.load("tiny").hidden}


def test_recipes_alone_are_all_the_trials(space):
    listed = space('recipes = ["tiny", "default"]')
    assert list(listed.named) == ["tiny", "default"] and listed.n_points == 2


def test_groups_are_lowered_to_a_divisor_unless_a_grid_names_them(space):
    point = {"layers": 8, "groups": 7}
    assert SearchSpace.load(None, {}).recipe_at(point).groups == 4
    with pytest.raises(InputError, match="does not divide"):
        space("[grid]\nlayers = [8]\ngroups = [7]").recipe_at(point)


def test_a_base_without_groups_stays_unshared_at_any_depth(space):
    assert space("[grid]\nlayers = [12]").recipe_at({"layers": 12}).groups == 12
    assert space("[grid]\nlayers = [12]", groups=6).recipe_at({"layers": 12}).groups == 6


def test_a_set_depth_leaves_out_the_shipped_recipes_that_cannot_have_it(space):
    assert list(space("[ranges]\nvocab = [500]", layers=4).named) == ["default", "tiny", "wide"]
    assert list(SearchSpace.load(None, {"groups": 2}).named) == [
        "default",
        "nano.toml",
        "medium.toml",
    ]


def test_a_study_in_the_default_space_keeps_the_recipes_that_it_began_with(space):
    begun = space("[ranges]\nvocab = [500]").recipes
    assert "shared" in begun.named and SearchSpace.load(None, {}, begun).recipes == begun


def test_a_set_key_is_not_searched():
    found = SearchSpace.load(None, {"vocab": 5000})
    assert "vocab" not in found.distributions
    assert {recipe.vocab for recipe in (found.recipe_at({}), *found.named.values())} == {5000}


def test_a_file_from_windows_is_the_same_space(space):
    clean = space("[ranges]\nlayers = { low = 2, high = 4 }\n")
    assert space("\ufeff# mine\r\n[ranges]\r\nlayers = {low=2, high=4}  ") == clean


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("layer = [1]", "did you mean 'layers'"),
        ("layers = [0]", "greater than 0"),
        ("layers = [1.5]", "valid integer"),
        ("layers = []", "takes a list"),
        ("layers = 3", "takes a list"),
        ("layers = { low = 5, high = 2 }", "low <= high"),
        ("layers = { low = 1, high = 2, step = 0.5 }", "step"),
        ("layers = { min = 1, max = 2 }", "low = "),
        ("learning_rate = { low = 1e-4, high = inf }", "finite"),
        ("activation = { low = 1, high = 2 }", "takes a list"),
        ('activation = ["tanh"]', "gelu"),
    ],
)
def test_a_bad_range_is_refused_with_its_line(space, line, cause):
    with pytest.raises(InputError, match=cause) as refused:
        space(f"[ranges]\n{line}\n")
    assert refused.value.line == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "either"),
        ("recipes = []", "either"),
        ('recipes = ["tiny"]\n[ranges]', "either"),
        ("[grid]\nlayers = [3]\n[ranges]\nvocab = [500]", "either"),
        ("layers = [3]", "go under"),
        ("format_version = 2", "newer"),
        ("format_version = '1'", "'1' is not a number"),
        ("base = 3\n[grid]\nlayers = [3]", "not the name"),
    ],
)
def test_a_bad_file_is_refused(space, text, cause):
    with pytest.raises(InputError, match=cause):
        space(text)
