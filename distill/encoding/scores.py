"""What a network says about a batch."""

from collections.abc import Mapping

import numpy as np

IMPOSSIBLE = -1e4  # low enough for a softmax, and finite in fp16

# By name, each [batch, 1 + n_words, ...]:
#   a tagging task   [n_classes]
#   arcs             [1 + n_words], by head
#   label_queries    [n_labels, width], of the word as a dependent
#   label_keys       [width], of the word as a head
# The last three come again after `graph_`, in a model of enhanced graphs.
Scores = Mapping[str, np.ndarray]
