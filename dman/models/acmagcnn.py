"""ACMAGCNN (Di, Zhang and Li), for categories. `docs/method.md` lists implementation choices."""

from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from dman.models.base import SinglePassClassifier
from dman.models.batches import SyntaxGraph
from dman.models.configs import AcmagcnnConfig
from dman.models.outputs import WordScoreFeatures
from dman.text.passage import AspectQuery

DILATIONS = (1, 2)
LAYER_PAIR_COUNT = 2  # each pair is an entity layer and an attribute layer


class ACMAGCNN(SinglePassClassifier):
    """Gated convolutions and attention, then graphs weighted by a concept lexicon."""

    def __init__(self, transformer: transformers.PreTrainedModel, config: AcmagcnnConfig) -> None:
        """Add an untrained head to a pretrained encoder."""
        super().__init__(transformer, config)
        size = config.hidden_size
        self.convolutions = nn.ModuleList(
            nn.Conv1d(size, 2 * size, 3, padding=step, dilation=step) for step in DILATIONS
        )
        self.attend = nn.MultiheadAttention(size, config.num_attention_heads, batch_first=True)
        self.graph = nn.ModuleList(nn.Linear(size, size) for _ in range(2 * LAYER_PAIR_COUNT))
        self.classifier = nn.Linear(2 * size, len(config.labels))
        if config.extracts_aspects:  # not in the paper
            self.detector = nn.Linear(self.encoder.hidden_size, len(config.categories))
            nn.init.constant_(self.detector.bias, -5.0)  # nearly every category is absent

    def forward(
        self, queries: Sequence[AspectQuery], input_embeddings: Tensor | None = None
    ) -> WordScoreFeatures:
        """Compute the logits, the attention and each word's relevance to the two concepts."""
        inputs = self.build_inputs(queries)
        x, word_mask = self.project(self.encode(inputs, input_embeddings)), inputs.word_mask
        for convolution in self.convolutions:  # §4.1.2
            x = x + F.glu(convolution((x * word_mask[..., None]).mT), 1).mT
        x = x + self.attend(x, x, x, key_padding_mask=~word_mask, need_weights=False)[0]

        relevance = _collate_relevance(queries).to(self.device)
        tree = SyntaxGraph.from_queries(queries, x.shape[1], self.device).adjacency
        graphs = [build_concept_graph(p, tree, word_mask) for p in relevance.unbind(1)]
        states = x
        for layer, graph in zip(self.graph, graphs * LAYER_PAIR_COUNT, strict=True):
            states = layer(graph @ states / (graph.sum(-1, keepdim=True) + 1)).relu()  # eq. 8–11

        # §4.1.3: the graph's output at the category's words is the key of an attention layer.
        is_related = relevance.sum(1) > 0
        key = _mean_pool(states, is_related.where(is_related.any(-1, keepdim=True), word_mask))
        scores = (x * key[:, None]).sum(-1) * x.shape[-1] ** -0.5
        attention = scores.masked_fill(~word_mask, -torch.inf).softmax(-1)
        pooled = torch.cat([(attention[..., None] * x).sum(1), _mean_pool(states, word_mask)], -1)
        word_scores = torch.cat([attention[:, None], relevance], 1)
        return WordScoreFeatures(self.classifier(self.dropout(pooled)), word_scores)

    def compute_extraction_logits(self, hidden_states: Tensor, word_mask: Tensor) -> Tensor:
        """Return each category's largest logit over the words, [text, category]."""
        return self.detector(hidden_states).masked_fill(~word_mask[..., None], -1e4).amax(1)


def build_concept_graph(relevance: Tensor, tree: Tensor, word_mask: Tensor) -> Tensor:
    """Return eq. 7 plus the tree's edges, with self-loops of 1: [batch, word, word]."""
    graph = relevance[:, :, None] + relevance[:, None, :] + tree
    graph.diagonal(0, 1, 2).fill_(1)
    return graph * (word_mask[:, :, None] & word_mask[:, None, :])


def _collate_relevance(queries: Sequence[AspectQuery]) -> Tensor:
    """Return [batch, entity or attribute, word]. A masked word has no relevance."""
    rows = [torch.tensor(query.relevance) for query in queries]
    for row, query in zip(rows, queries, strict=True):
        row[list(query.passage.masked_word_indices)] = 0
    return pad_sequence(rows, batch_first=True).mT


def _mean_pool(x: Tensor, mask: Tensor) -> Tensor:
    return (x * mask[..., None]).sum(1) / mask.sum(-1, keepdim=True)
