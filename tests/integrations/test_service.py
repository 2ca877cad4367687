"""A real server on loopback, with udapi's client for UDPipe's service."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest
from udapi.core.root import Root
from udapi.tool.udpipeonline import UDPipeOnline

import distill
from distill.ud.conllu import parse_conllu
from tests.official import assert_valid

ENGLISH = Path(__file__).parent.parent / "promises" / "stored" / "format-1" / "parser"
EVERYTHING = {"tokenizer": "", "tagger": "", "parser": ""}
GOLD = (
    "# sent_id = a\n1\tIk\tL\tX\tT\tFoo=Bar\t0\troot\t_\tM\n2\tslaap\tL\tX\tT\t_\t1\tdep\t_\t_\n\n"
)


@pytest.fixture(scope="module")
def address():
    command = [sys.executable, "-m", "distill", "serve", "nl", ENGLISH, "--port=0"]
    with subprocess.Popen(
        [*command, "--max-request=1.5"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job's is off
    ) as run:
        try:
            address = run.stderr.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            yield address
        finally:
            run.send_signal(signal.SIGINT)
        assert (run.stderr.read(), run.wait()) == ("", 130)


def ask(address, path="/process", body=None, headers=None):
    with urlopen(Request(address + path, body, headers or {})) as response:
        return json.load(response)


def result(address, **parameters):
    return ask(address, body=urlencode(parameters).encode())["result"]


def read(conllu):
    return list(parse_conllu(conllu.split("\n"), source="result"))


def analysis(sentences):
    return [[word.to_conllu().split("\t")[:9] for word in one.words] for one in sentences]


def test_models_are_listed_and_chosen_as_udpipes_are(address):
    steps = ["tokenizer", "tagger", "parser"]
    listed = {"models": {"nl": steps, "format-1": steps}, "default_model": "nl"}
    assert ask(address, "/models") == ask(address, "/models", b"") == listed
    for name in ("", "nl", "dutch", "nl_alpino", "dutch-alpino-ud-2.12-230717"):
        assert ask(address, f"/process?data=&model={name}")["model"] == "nl"
    assert ask(address, "/process?data=&model=format")["model"] == "format-1"


def test_every_way_to_send_text_gives_the_parsers_analysis(address, tmp_path):
    text = "Zoë eet crème. Één kat slaapt."
    upload = "".join(
        f'--B\r\nContent-Disposition: form-data; name="{name}"; filename="a.txt"\r\n\r\n{value}\r\n'
        for name, value in (EVERYTHING | {"data": "\ufeff" + text}).items()
    )
    multipart = {"Content-Type": "multipart/form-data; boundary=B"}
    replies = [
        ask(address, f"/process?tokenizer&tagger&parser&{urlencode({'data': text})}"),
        ask(address, body=f"tokenizer=&tagger=&parser=&data={text}".encode()),  # curl --data
        ask(address, body=f"{upload}--B--\r\n".encode(), headers=multipart),  # curl -F
    ]
    assert list(replies[0]) == ["model", "acknowledgements", "result"]
    results = {one["result"] for one in replies}
    results.add(UDPipeOnline("nl", server=address).perform_request(EVERYTHING | {"data": text}))
    [conllu] = results
    assert analysis(read(conllu)) == analysis(distill.load("nl").parse(text))
    assert_valid(conllu, tmp_path)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_manuals_curl_command(address, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "integrations.md").read_text(encoding="utf-8")
    [line] = [line for line in manual.splitlines() if line.startswith("curl")]
    (tmp_path / "story.txt").write_text("De kat slaapt.")
    command = line.replace("http://127.0.0.1:8001", address).split()
    conllu = json.loads(subprocess.check_output(command, cwd=tmp_path))["result"]
    assert analysis(read(conllu)) == analysis(distill.load("nl").parse("De kat slaapt."))


def test_udapis_client_needs_only_the_address(address):
    client, tree = UDPipeOnline("dutch", server=address), Root()
    assert client.list_models() == ["nl", "format-1"]
    assert client.segment_text("De kat slaapt. Hij niet.") == ["De kat slaapt.", "Hij niet."]
    tree.text = "De kat slaapt."
    client.tokenize_tag_parse_tree(tree)
    client.tag_parse_tree(tree)
    assert [(node.lemma, node.deprel) for node in tree.children] == [("slapen", "root")]


def test_only_the_steps_that_are_named_replace_columns(address):
    assert result(address, data=GOLD) == GOLD
    [tagged], [parsed] = (read(result(address, data=GOLD, **{s: ""})) for s in ("tagger", "parser"))
    assert [(word.upos, word.head) for word in tagged.words] == [("PRON", 0), ("VERB", 1)]
    assert [(word.upos, word.head) for word in parsed.words] == [("X", 2), ("X", 0)]


def test_formats_in_and_out(address):
    given = {
        "horizontal": "New\u00a0York slaapt\r\n\r\nJa",
        "vertical": "New York\tX\nslaapt\n\nJa",
    }
    for kind, data in given.items():
        sentences = read(result(address, data=data, input=kind))
        assert [one.forms for one in sentences] == [["New York", "slaapt"], ["Ja"]]
    text = "  De kat  slaapt.\r\n\r\nDe\thond eet.\n"
    assert result(address, data=text, tokenizer="", output="plaintext") == text
    lines = result(address, data=text, tokenizer="", output="horizontal=paragraphs")
    assert lines == "De kat slaapt .\n\nDe hond eet .\n"


def test_presegmented_text_with_ranges(address):
    text = "Ja. Nee.\nZoë eet"
    sentences = read(result(address, data=text, tokenizer="presegmented;ranges"))
    assert [one.text for one in sentences] == text.split("\n")
    for word in (word for one in sentences for word in one.words):
        assert text[slice(*map(int, word.misc.split("TokenRange=")[1].split(":")))] == word.form


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"tokenizer=", 400, "data: this parameter is missing"),
        (b"data=x&model=czech", 400, "model: there is no model 'czech'; choose from nl"),
        (b"data=%0A1%09Ja", 400, "data:2: "),
        (b"data=x&input=xml", 400, "input: 'xml' is none of"),
        (b"data=&output=xml", 400, "output: 'xml' is none of"),
        (b"data=x&tokenizer=joint_with_parsing", 400, "tokenizer: 'joint_with_parsing' is none"),
        (b"tokenizer=&data=Zo%EB", 400, "the request is not valid UTF-8"),
        (b"input=horizontal&data=" + b"a+" * 5001, 400, "the sentence has more than 5,000"),
        (b"data=" + b"a" * 2**21, 413, "the request is over 1.5 MiB"),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_one_line(address, body, status, message):
    with pytest.raises(HTTPError) as raised:
        ask(address, body=body)
    [line] = raised.value.read().decode().splitlines()
    assert raised.value.code == status and line.startswith(message)


def test_sixteen_clients_get_their_own_answers(address):
    def client(number):
        text = " ".join(f"Klant {number} ziet {count} katten." for count in range(2 + number))
        model = ["nl", "format-1"][number % 2]
        return analysis(read(result(address, data=text, model=model, **EVERYTHING)))

    alone = list(map(client, range(16)))
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(client, [*range(16)] * 4)) == alone * 4
    assert all(answer[0][1][1] == str(number) for number, answer in enumerate(alone))


def test_a_port_in_use_is_refused(cli, address):
    error = cli("serve", "nl", "--port", address.rpartition(":")[2], status=2).err
    assert error.startswith(f"error: {address.removeprefix('http://')}: cannot listen there")


def test_the_page_draws_what_is_typed_and_gives_it_to_download(address, browser):
    text = "We walked to the harbour after lunch.\n\n</textarea><script>alert(1)</script> 50%_&"
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    page.get_by_label("Text").fill(text)
    page.get_by_label("Parser").select_option("format-1")
    page.get_by_role("button", name="Parse").click()
    with page.expect_download() as saved:
        page.get_by_text("Download the CoNLL-U").click()
    sentences = distill.load(ENGLISH).parse(text)
    assert saved.value.path().read_text() == "".join(one.to_conllu() for one in sentences)

    words = [word for one in sentences for word in one.words]
    edges = [(word, edge) for word in words for edge in word.deps.split("|")]
    enhanced = [edge.split(":", 1)[1] for w, edge in edges if edge != f"{w.head}:{w.deprel}"]
    assert page.locator(".form").all_text_contents() == [word.form for word in words]
    assert page.locator(".tree text").all_text_contents() == [word.deprel for word in words]
    assert page.locator(".enhanced text").all_text_contents() == enhanced != []
    assert page.get_by_label("Text").input_value() == text
    assert not page.locator("script").count() and set(requests) == {f"{address}/"}
