"""A pretrained encoder with its masked-word head, which says what pieces fit a gap."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from distill.model.devices import mixed_precision


class GapFiller:
    def __init__(self, model: Any, candidates: Sequence[int]) -> None:
        """Only the `candidates` are scored: all of XLM-R's pieces cost more than its layers."""
        self._encoder = model.base_model
        self._head = model.cls if model.config.model_type == "bert" else model.lm_head
        self._padding = model.config.pad_token_id
        self._candidates = torch.tensor(candidates, device=model.device)
        output = model.get_output_embeddings()
        output.weight = nn.Parameter(output.weight[self._candidates])
        output.bias = nn.Parameter(output.bias[self._candidates])

    @classmethod
    def load(cls, folder: Path, candidates: Sequence[int], device: torch.device) -> Self | None:
        """None if the encoder was saved without that head."""
        model, loading = transformers.AutoModelForMaskedLM.from_pretrained(
            folder,
            dtype=torch.float32,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
        if loading["missing_keys"] or loading["mismatched_keys"]:
            return None
        return cls(model.to(device).eval(), candidates)

    @torch.no_grad()
    def fill(
        self, rows: Sequence[Sequence[int]], gaps: Sequence[tuple[int, int]], *, n_best: int
    ) -> tuple[Tensor, Tensor]:
        """The likeliest pieces for each gap, and their probabilities: both [n_gaps, n_best].

        Args:
            rows: Sentences as pieces.
            gaps: The row and position of each mask piece.
            n_best: How many pieces to give for a gap, if there are that many.
        """
        device = self._candidates.device
        tensors = [torch.tensor(row) for row in rows]
        pieces = pad_sequence(tensors, batch_first=True, padding_value=self._padding).to(device)
        row_of, position_of = torch.tensor(gaps, device=device).T
        with mixed_precision(device):
            states = self._encoder(pieces, attention_mask=pieces != self._padding)[0]
            logits = self._head(states[row_of, position_of])
        best = logits.float().softmax(dim=-1).topk(min(n_best, len(self._candidates)))
        return self._candidates[best.indices].cpu(), best.values.cpu()
