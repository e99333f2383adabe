"""TBGCN (Di, Zhang and Li), for aspect terms. `docs/method.md` lists implementation choices."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
import transformers
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from dman.models.base import SinglePassClassifier
from dman.models.batches import AspectBatch, EncoderInputs
from dman.models.configs import TbgcnConfig
from dman.models.outputs import WordScoreFeatures
from dman.text.passage import AspectQuery


class TBGCN(SinglePassClassifier):
    """A local branch weighted by distance in the dependency tree, and a global branch."""

    config: TbgcnConfig

    def __init__(self, transformer: transformers.PreTrainedModel, config: TbgcnConfig) -> None:
        """Add an untrained head to a pretrained encoder."""
        super().__init__(transformer, config)
        size = config.hidden_size
        self.graph = nn.ModuleList(nn.Linear(size, size, bias=False) for _ in range(2))
        self.local_lstm, self.global_lstm = BiLSTM(2 * size, size), BiLSTM(size, size)
        self.aspect_query = nn.Linear(size, size)
        self.fuse = nn.Linear(2 * size, size)
        self.assemble = nn.Linear(2 * size, size)
        self.attend = nn.MultiheadAttention(size, config.num_attention_heads, batch_first=True)
        self.classifier = nn.Linear(size, len(config.labels))

    def forward(
        self, queries: Sequence[AspectQuery], input_embeddings: Tensor | None = None
    ) -> WordScoreFeatures:
        """Compute the logits, both attentions and the tree weights."""
        pad_token_id, device = self.encoder.pad_token_id, self.device
        batch = AspectBatch.from_shared_passages(queries, pad_token_id, device)
        positions, adjacency = batch.positions, batch.graph.adjacency
        word_mask = positions.word_mask

        # §3.1.1: one encoder has three inputs. The sentence is a prefix of the pair.
        token_count = batch.inputs.input_ids.shape[1]
        prefix = None if input_embeddings is None else input_embeddings[:, :token_count]
        sentence = self.project(self.encode(batch.inputs, prefix))[batch.text_indices]
        pair = self.project(self.encode(self.build_inputs(queries), input_embeddings))
        aspect_inputs = EncoderInputs.from_aspects(queries, pad_token_id, device)
        aspect = self.project(self.encode(aspect_inputs))

        threshold = self.config.distance_threshold
        tree_weights = compute_tree_weights(queries, adjacency, threshold)  # eq. 1–2
        sentence = sentence * tree_weights[..., None]  # eq. 3

        scale = adjacency.sum(-1).clamp(min=1).rsqrt()
        normalized = scale[..., None] * adjacency * scale[:, None]  # eq. 6
        first, second = self.graph
        convolved = normalized @ second((normalized @ first(sentence)).relu())  # eq. 5

        states = self.local_lstm(torch.cat([sentence, aspect.expand_as(sentence)], -1), word_mask)
        scores = (states * self.aspect_query(aspect)).sum(-1) * states.shape[-1] ** -0.5
        aspect_attention = scores.masked_fill(~word_mask, -torch.inf).softmax(-1)
        context = (aspect_attention[..., None] * states).sum(1)
        graph_output = positions.pool_aspect(positions.gather_aspect(convolved))
        local_output = self.fuse(torch.cat([context, graph_output], -1))

        global_states = self.global_lstm(pair, word_mask)
        local_states = local_output[:, None].expand_as(global_states)
        fused = self.assemble(torch.cat([global_states, local_states], -1))
        query = positions.gather_aspect(fused)
        attended, attention = self.attend(query, fused, fused, ~word_mask)  # §3.1.4
        logits = self.classifier(self.dropout(positions.pool_aspect(query + attended)))  # §3.1.5
        word_scores = [positions.pool_aspect(attention), aspect_attention, tree_weights]
        return WordScoreFeatures(logits, torch.stack(word_scores, 1))


def compute_tree_weights(
    queries: Sequence[AspectQuery], adjacency: Tensor, distance_threshold: int
) -> Tensor:
    """Return eq. 1, [batch, word], from each word's mean shortest path to the aspect's words."""
    graphs = adjacency.cpu().numpy()
    weights = np.zeros(graphs.shape[:2], dtype=np.float32)
    for row, query in enumerate(queries):
        size = len(query.passage)
        graph = graphs[row, :size, :size].astype(float)
        paths = shortest_path(graph, "D", unweighted=True, indices=range(*query.aspect))
        distance = np.minimum(paths, size).mean(0)  # a disconnected word is at distance `size`
        weights[row, :size] = 1 - np.maximum(distance - distance_threshold, 0) / size
    return torch.from_numpy(weights).to(adjacency.device)


class BiLSTM(nn.Module):
    """A bidirectional LSTM that skips padding."""

    def __init__(self, input_size: int, output_size: int) -> None:
        """Give each direction half of `output_size`."""
        super().__init__()
        self.lstm = nn.LSTM(input_size, output_size // 2, batch_first=True, bidirectional=True)

    def train(self, mode: bool = True) -> Self:
        """Stay in training mode: cuDNN needs it for a backward pass, and there is no dropout."""
        return self

    def forward(self, x: Tensor, word_mask: Tensor) -> Tensor:
        """Map [batch, word, input_size] to [batch, word, output_size]."""
        packed = pack_padded_sequence(x, word_mask.sum(-1).cpu(), True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], True)[0]
