"""The manual's examples run and print what it shows, and its links and figures are current."""

import glob
import gzip
import inspect
import io
import re
import shlex
import shutil
import subprocess
from contextlib import redirect_stdout
from functools import reduce
from itertools import pairwise
from pathlib import Path

import pytest

import distill
from distill.formats.recipes import StudentRecipe, TeacherRecipe
from distill.ud.conllu import read_conllu
from docs import write_commands
from tests import tiny
from tests.own_labels import iob2, sentences_of

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
QUESTIONS = DOCS / "questions.md"
ALL_PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("*.md")), ROOT / "benchmarks/README.md"]
# In an order in which each page finds the folders that it needs.
GUIDES = ("getting-started", "training", "parsing", "recipes", "sweeps", "reports", "integrations")
# These install, download or keep running. The service and the examples have tests of their own.
NOT_RUN = (
    *("pip install", "git clone", "distill run --language"),
    *("distill serve", "curl", "python examples/"),
)
HUB_CORPUS = re.compile(r"hf:wikimedia/wikipedia:[\w.]+")


def code_blocks(page):
    """Each block's language and text. A `text` block is the output of the one before it."""
    text = page.read_text(encoding="utf-8")
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def printed_by_program(program, names=None):
    with redirect_stdout(io.StringIO()) as printed:
        exec(program, {} if names is None else names)
    return printed.getvalue()


def printed_by_pipeline(line, run_distill):
    piped = ""
    for part in line.split(" | "):
        words = [match for word in shlex.split(part) for match in glob.glob(word) or [word]]
        if "distill" in words:  # perhaps after a launcher or a variable, which is left out
            piped = run_distill(*words[words.index("distill") + 1 :], stdin=piped).out
        else:
            piped = subprocess.check_output(part, shell=True, text=True)
    return piped


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """A working directory with the files that the manual's examples use."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny.EXAMPLES, "examples")
    for name in ("UD_Dutch-Alpino", "UD_English-EWT"):
        shutil.copytree(tiny.TREEBANK, name)
    Path("UNER_English-EWT").mkdir()
    Path("UNER_English-EWT", "train.iob2").write_text(iob2(sentences_of("train")), "utf-8")
    Path("docs").mkdir()
    shutil.copy(DOCS / "questions.md", "docs")
    shutil.copy(tiny.TEXT, "nl.txt")
    shutil.copy(tiny.DEV, "dev.conllu")
    shutil.copy(tiny.TEST, "test.conllu")
    Path("story.txt").write_text("De kat slaapt. De hond niet.")
    Path("reviews.csv").write_text("id,review\nr1,Great phone. Fast too.\nr2,It broke.\n")
    Path("crawl").mkdir()
    for name in "ab":
        Path("crawl", f"{name}.txt.gz").write_bytes(gzip.compress(b"De kat slaapt."))


def at_toy_size(command, arguments, encoder):
    line = re.sub(r"--time-budget \S+", "", shlex.join(arguments))
    line = line.replace("--trials 20", "--trials 1")
    line = line.replace("--engine ray", "--engine local")  # Ray has tests of its own
    line = re.sub(r"postgresql\S+", "sqlite:///study.db", line)
    teacher = {**tiny.TEACHER, "encoder": encoder, "epochs": 1, "segmenter_epochs": 1}
    student = {**tiny.STUDENT, "epochs": 0.2}
    more = {
        "run": tiny.as_flags(teacher, "teacher.") + tiny.as_flags(student, "student."),
        "teacher": tiny.as_flags(teacher),
        "student": tiny.as_flags(student),
        "sweep": ["--trial-words=1000", *tiny.as_flags(student)],
        "stats": [f"--encoder={encoder}"],
    }
    return [*shlex.split(line), *more.get(command, ())]


@pytest.mark.slow
def test_every_command_and_program_works(readers_folder, cli, encoders, monkeypatch):
    commands_run, settings_used, real_run = set(), [], distill.run

    def toy_cli(command, *arguments, stdin):
        commands_run.add(command)
        return cli(command, *at_toy_size(command, arguments, encoders["xlm-roberta"]), stdin=stdin)

    def toy_run(**given):
        """A Python example resumes the run of the command before it, so it needs its settings."""
        settings_used.append(given.pop("settings", None) or settings_used[-1])
        return real_run(**given | {"time_budget": None}, settings=settings_used[-1])

    monkeypatch.setitem(vars(distill), "run", toy_run)
    for page in GUIDES:
        for language, block in code_blocks(DOCS / f"{page}.md"):
            code = HUB_CORPUS.sub("nl.txt", block)
            if language == "python":
                printed_by_program(code)
            elif language == "sh":
                for line in code.replace("\\\n", "").splitlines():
                    if not line.startswith(NOT_RUN):
                        printed_by_pipeline(line, toy_cli)
    training = {"run", "teacher", "label", "student", "export", "sweep"}
    measuring = {"evaluate", "report", "compare", "size", "stats"}
    assert commands_run == training | measuring | {"parse", "draw"}


@pytest.mark.slow
def test_correcting_works_on_its_example_and_a_deleted_feature_stays_deleted(readers_folder, cli):
    def briefly(command, *arguments, stdin):
        arguments = ["en-tiny" if argument == "en" else argument for argument in arguments]
        return cli(command, *arguments, *["--set=epochs=2"] * (command == "adapt"), stdin=stdin)

    def features(path):
        return "|".join(word.feats for sentence in read_conllu(path) for word in sentence)

    (_, parsing), (_, adapting), (_, program) = code_blocks(DOCS / "adapting.md")[:3]
    printed_by_pipeline(parsing.strip(), briefly)
    sentences = list(read_conllu("parsed.conllu"))
    assert [one.text for one in sentences] == Path("examples/queries.txt").read_text().splitlines()
    for word in (word for sentence in sentences for word in sentence):  # in place of an editor
        word.feats = re.sub(r"Definite=\w+\||Mood=Imp\|", "", word.feats)
    Path("mine.conllu").write_text("".join(sentence.to_conllu() for sentence in sentences))
    for line in adapting.splitlines():
        printed_by_pipeline(line, briefly)
    before, after = features("parsed.conllu"), features("parsed-again.conllu")
    assert before.count("Definite") > 20 and before.count("Mood=Imp") > 10
    assert "Definite" not in after and "Mood=Imp" not in after
    assert after.count("PronType=Art") == before.count("PronType=Art") and "Mood=Ind" in after
    names = {}
    printed_by_program(program.replace('"en"', '"en-tiny", settings={"epochs": 2}'), names)
    assert names["sentence"][0].feats == "VerbForm=Fin"


def test_the_worked_questions_give_the_answers_shown(readers_folder, cli):
    names, n_answers = {}, 0
    for language, block in code_blocks(QUESTIONS):
        if language == "sh":
            printed = printed_by_pipeline(block.strip(), cli)
        elif language == "python":
            printed = printed_by_program(block, names)
        else:
            assert printed == block
            n_answers += 1
    assert n_answers == 3


def shown_outputs():
    for page in ALL_PAGES:
        if page == QUESTIONS:  # its examples build on each other
            continue
        for (language, code), (next_language, output) in pairwise(code_blocks(page)):
            if next_language == "text":
                yield pytest.param(language, code, output, id=f"{page.stem}-{language}")


@pytest.mark.slow
@pytest.mark.parametrize(("language", "code", "output"), list(shown_outputs()))
def test_shown_output_is_real(language, code, output, cli):
    if language == "python":
        printed = printed_by_program(code)
    else:
        printed = printed_by_pipeline(code.strip(), cli)
    assert printed.rstrip() == output.rstrip()


def test_the_drawn_tree_is_real(cli, tmp_path):
    parsed = cli("parse", "en", stdin="The cat that we fed sleeps.\n").out
    cli("draw", "-o", tmp_path / "tree.svg", stdin=parsed)
    assert (tmp_path / "tree.svg").read_text("utf-8") == (DOCS / "tree.svg").read_text("utf-8")


def test_the_command_reference_is_current():
    stored = write_commands.PAGE.read_text(encoding="utf-8")
    assert stored == write_commands.command_reference(), "run python docs/write_commands.py"


def names_in_tables(page, heading):
    """The names in backticks in the first column of each table after the heading."""
    text = (DOCS / page).read_text(encoding="utf-8").partition(heading)[2]
    first_cells = re.findall(r"^\|(.*?)\|", text, re.MULTILINE)
    return {name for cell in first_cells for name in cell.split("`")[1::2]}


def test_every_recipe_key_is_explained():
    keys = {*TeacherRecipe.model_fields, *StudentRecipe.model_fields}
    assert names_in_tables("recipes.md", "## Keys") == keys


def test_every_public_name_is_listed_with_real_arguments():
    listed = set()
    for call in names_in_tables("parsing.md", "## Python"):
        name, _, arguments = call.partition("(")
        listed.add(name.partition(".")[0])
        if arguments:
            function = reduce(getattr, name.split("."), distill)
            assert set(re.findall(r"\w+", arguments)) <= set(inspect.signature(function).parameters)
    assert listed == {*distill.__all__, "__version__"}


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]
            assert anchor in anchors


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", ["README.md", "docs/released.md"])
def test_the_released_parsers_scores_and_sizes_are_current(page):
    lines = (ROOT / page).read_text(encoding="utf-8").splitlines()
    decimals = 1 if page == "README.md" else 2
    for name, facts in distill.info()["parsers"].items():
        row = next(line for line in lines if line.startswith(f"| `{name}` |"))
        assert f"| {facts['scores']['LAS']:.{decimals}f} |" in row
        assert f"| {facts['size_mib']:.1f} |" in row


def test_the_changelog_starts_with_this_version():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert re.findall(r"^## (\d\S*)", changelog, re.MULTILINE)[0] == distill.__version__
