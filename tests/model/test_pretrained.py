import pytest
import torch
import transformers

from distill import InputError
from distill.encoding.batches import Batch, Batcher
from distill.encoding.pieces import PieceSplitter
from distill.model.encoder import is_present, pool_pieces
from distill.model.pretrained import Pretrained

SENTENCES = [["The", "unhappiest", "cat", "sleeps", "."], ["Hello", "there"]]


def assert_equals_hugging_face(name):
    pretrained = Pretrained.fetch(str(name))
    splitter = PieceSplitter(pretrained.tokenizer())
    arrays = Batcher(splitter, pretrained.shape).batch(list(map(splitter.split, SENTENCES)))
    batch = Batch(*map(torch.from_numpy, arrays))
    present = is_present(batch.piece_counts, batch.pieces.shape[1])
    reference = transformers.AutoModel.from_pretrained(pretrained.folder)
    with torch.no_grad():
        ours = pretrained.encoder()(batch)
        theirs = reference(batch.pieces, present.long(), output_hidden_states=True).hidden_states
    expected = torch.stack([pool_pieces(states, batch) for states in theirs[1:]])
    slots = is_present(batch.slot_counts, ours.shape[2])
    torch.testing.assert_close(ours[:, slots], expected[:, slots], atol=2e-4, rtol=1e-4)
    return batch, splitter


@pytest.mark.parametrize("kind", ["xlm-roberta", "roberta", "bert"])
def test_every_layer_equals_hugging_faces_on_a_padded_batch(encoders, kind):
    assert_equals_hugging_face(encoders[kind])


@pytest.mark.hub
def test_the_real_xlm_r_equals_hugging_faces():
    name = "FacebookAI/xlm-roberta-base"
    batch, splitter = assert_equals_hugging_face(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    assert batch.pieces[0].tolist() == tokenizer(SENTENCES[0], is_split_into_words=True).input_ids
    assert splitter.start not in splitter.split(["<s>"])[0]


@pytest.mark.parametrize("kind", ["xlm-roberta", "roberta", "bert"])
def test_any_word_has_one_to_six_ordinary_pieces(encoders, kind):
    splitter = PieceSplitter(Pretrained.fetch(str(encoders[kind])).tokenizer())
    words = ["<s>", "</s>", "<pad>", "<mask>", "<start piece>", "\u200b", " ", "ab-" * 900]
    for pieces in splitter.split(words):
        assert 1 <= len(pieces) <= 6
        assert not {splitter.start, splitter.end, splitter.mask, 1} & set(pieces)


def test_only_the_lowest_layers_can_be_kept(encoders):
    assert len(Pretrained.fetch(str(encoders["bert"]), keep_layers=2).encoder().layers) == 2


def test_what_is_not_an_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        Pretrained.fetch(str(tmp_path / "absent"))
    with pytest.raises(InputError, match="not an encoder"):
        Pretrained.fetch(str(tmp_path))
    transformers.GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="gpt2 encoders do not work"):
        Pretrained.fetch(str(tmp_path))
