import pytest

from distill.segmenting import stream
from distill.segmenting.lists import BULLETS, find_bullets

ITEMS = ["200 g Mehl", "drei Eier,", "eine Prise Salz", "Milch"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n  "])
@pytest.mark.parametrize("bullet", BULLETS)
def test_an_item_starts_a_sentence_whatever_the_network_says(by_letter, bullet, line_end):
    text = line_end.join(["Zutaten", *(f"{bullet} {item}" for item in ITEMS)])
    first_letters = [sentence.text[0] for sentence in by_letter.segment(text)]
    assert first_letters.count(bullet) == len(ITEMS)


@pytest.mark.parametrize(
    "text",
    [
        "Sie kam\n- wie immer - zu spät\nund ging\n- leider - früh.",
        "Es waren\n-3 oder\n-4 Grad.",
        "Der Preis\n- 3 Euro\n+ Versand",
        "- eins\n\n- zwei",
    ],
)
def test_other_marks_at_the_start_of_a_line_are_left_to_the_network(text):
    assert find_bullets(text) == []


def test_windows_change_no_item(by_letter, monkeypatch):
    text = "".join(f"- {item}\n" for item in ITEMS) * 100
    monkeypatch.setattr(stream, "_WINDOW", 900)
    first_letters = [sentence.text[0] for sentence in by_letter.segment(text)]
    assert first_letters.count("-") == 100 * len(ITEMS)
