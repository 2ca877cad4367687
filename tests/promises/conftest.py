import pytest

import distill
from distill.ud.conllu import parse_conllu


@pytest.fixture(params=["command", "python"])
def parse_file(request, cli, tiny_run, tmp_path):
    """The sentences of a file with this content, by one of the two ways in."""

    def parse(content, kind=None, *, name="input.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if request.param == "python":
            return list(distill.parse(tiny_run, path, input=kind))
        printed = cli("parse", tiny_run, path, *(["--input", kind] if kind else []))
        return list(parse_conllu(printed.out.split("\n"), source="output"))

    return parse


@pytest.fixture
def refusal(cli):
    """The one line with which a command and its function both refuse these options."""

    def refuse(command, *arguments, settings=None, **options):
        with pytest.raises(distill.InputError) as raised:
            function = getattr(distill, command)
            list(function(*arguments, **options, **({"settings": settings} if settings else {})))
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        flags += [f"--set={key}={value}" for key, value in (settings or {}).items()]
        printed = cli(command, *arguments, *flags, status=2)
        lines = [line for line in printed.err.splitlines() if not line.startswith("warning: ")]
        assert (lines, printed.out) == ([f"error: {raised.value}"], "")
        return str(raised.value)

    return refuse
