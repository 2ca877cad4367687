import numpy as np
import pytest
import torch

from distill.formats.scores import label_logits
from distill.model.head import Biaffine, word_indices


@pytest.mark.parametrize("label_scorer", ["biaffine", "diagonal"])
def test_training_scores_labels_as_the_decoder_does(label_scorer):
    torch.manual_seed(0)
    scorer = Biaffine("", 8, arc_width=4, label_width=3, n_labels=5, label_scorer=label_scorer)
    weights, biases = map(torch.nn.init.normal_, scorer.label_layer.parameters())
    if not scorer.is_diagonal:
        weights, biases = weights.view(5, 4, 3), biases.view(5, 4)
    scores = scorer(torch.randn(2, 4, sum(scorer.widths)))
    heads = np.array([2, 0, 3, 1, 0])
    words = word_indices(np.array([2, 3]), 4)
    found = scorer.label_logits(scores, torch.from_numpy(words), torch.from_numpy(heads))

    tensors = scores | {"label_weights": weights, "label_biases": biases}
    arrays = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
    arrays |= {"heads": np.full((2, 4), -1), "labels": np.zeros((2, 4, 5), np.float32)}
    expected = label_logits(arrays, words // 4, words % 4, heads)
    np.testing.assert_allclose(found.detach(), expected, atol=1e-5)
