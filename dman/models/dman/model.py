"""DMAN (Chen et al., EMNLP 2024), in three steps that each cost far less than the one before.

`encode` computes E_0, `attribute` takes the gradients (§3.1), and `predict` applies K, α and τ
and runs the GCN (§3.2–3.3).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from dman.devices import autocast_cpu_bfloat16
from dman.models import bio_tags
from dman.models.base import AspectClassifier
from dman.models.batches import AspectPositions, SyntaxGraph
from dman.models.configs import DmanConfig
from dman.models.dman.attention import AttributionModule
from dman.models.dman.attribution import (
    average_over_spans,
    build_gauss_legendre,
    compute_integrated_gradients,
    normalize_scores,
    sum_top_k,
)
from dman.models.dman.features import DmanFeatures
from dman.models.dman.training_stages import build_stages
from dman.models.outputs import Features, ModelOutput, PassageEncoding, StepAttributions
from dman.models.training_types import TrainingStage
from dman.schemas.settings import Settings
from dman.schemas.training import TrainingConfig
from dman.text.passage import AspectQuery


class DMAN(AspectClassifier[DmanFeatures]):
    """The Dynamic Multi-granularity Attribution Network. `DmanConfig` lists its variants."""

    config: DmanConfig

    def __init__(self, transformer: transformers.PreTrainedModel, config: DmanConfig) -> None:
        """Add an untrained head to a pretrained encoder."""
        super().__init__(transformer, config)
        size = config.hidden_size
        if config.extracts_aspects:  # not in the paper
            self.tagger = nn.Linear(self.encoder.hidden_size, len(bio_tags.TAGS))
            if config.implicit_aspects:
                self.implicit_tagger = nn.Linear(self.encoder.hidden_size, len(bio_tags.TAGS))
        self.stack = AttributionModule(config)
        self.graph = nn.ModuleList(nn.Linear(size, size) for _ in range(config.step_count))
        self.classifier = nn.Linear(2 * size, len(config.labels))

    def compute_features(
        self,
        queries: Sequence[AspectQuery],
        encodings: Sequence[PassageEncoding] | None = None,
        reduced_precision: bool = False,
    ) -> DmanFeatures:
        """Compute E_0, unless `encodings` holds it, and attribute it."""
        if encodings is None:
            batch = self.build_batch(queries)
            words = self.project(self.encode(batch.inputs))[batch.text_indices]
            return self.attribute(words, batch.positions, batch.graph, reduced_precision)
        words = pad_sequence([encoding.word_embeddings for encoding in encodings], True)
        positions = AspectPositions.from_queries(queries, words.shape[1], self.device)
        graph = SyntaxGraph.from_queries(queries, words.shape[1], self.device)
        return self.attribute(words, positions, graph, reduced_precision)

    def attribute(
        self,
        word_embeddings: Tensor,
        positions: AspectPositions,
        graph: SyntaxGraph,
        reduced_precision: bool = False,
        permutation: Tensor | None = None,
    ) -> DmanFeatures:
        """Run multi-step attribution extraction (§3.1).

        Args:
            word_embeddings: E_0, [batch, word, dim].
            positions: The aspect of each row.
            graph: The syntax of each row, which is only stored for `predict`.
            reduced_precision: Whether a CPU computes the gradients in bfloat16. The logits and the
                attention stay float32.
            permutation: Reorders each row's attention weights over its words, [batch, word].
        """
        config, positions = self.config, self.get_pooled_positions(positions)
        output = self.stack(word_embeddings, positions, permutation=permutation)  # eq. 2–3
        probability, target = output.logits.detach().float().softmax(-1).max(-1)
        step_inputs = output.block_inputs  # eq. 7
        if config.attribute_outputs:
            step_inputs = [*step_inputs[1:], positions.scatter_aspect(output.aspect_states)]
        function = partial(self._compute_probability, positions, permutation, target)
        quadrature = build_gauss_legendre(config.ig_nodes)
        with autocast_cpu_bfloat16(reduced_precision):
            attributions = [  # eq. 4
                compute_integrated_gradients(partial(function, first_block), x, quadrature)
                for first_block, x in enumerate(step_inputs, start=config.attribute_outputs)
            ]
        pooling_weights = positions.word_mask
        if config.graph_at_aspect:
            pooling_weights = positions.scatter_aspect(positions.aspect_weights[..., None])[..., 0]
        return DmanFeatures(
            logits=output.logits,
            word_embeddings=word_embeddings,
            pooling_weights=pooling_weights,
            pooled=output.pooled,
            attention=torch.stack(output.attention, 1),
            attributions=torch.stack(attributions, 1),
            output_delta=probability[:, None] - self._compute_baseline_probabilities().T[target],
            adjacency=graph.adjacency,
            spans=graph.spans,
        )

    def predict(self, features: DmanFeatures, settings: Settings) -> ModelOutput:
        """Run multi-granularity attribution (§3.2), syntax concentration (§3.3) and eq. 15."""
        config, attributions = self.config, features.attributions
        word_scores = sum_top_k(attributions, settings.k)  # eq. 6
        top_k_mass = word_scores.sum(-1) / attributions.abs().sum((-1, -2)).clamp(min=1e-30)
        if config.normalize_scores:  # not in the paper: keeps 1/τ the graph's only scale
            word_scores = normalize_scores(word_scores)
        span_scores = average_over_spans(word_scores, features.spans)  # eq. 8
        alpha, tau = settings.alpha, word_scores.new_tensor(settings.tau)[:, None]
        mixed_scores = (alpha * word_scores + (1 - alpha) * span_scores) / tau  # eq. 9

        hidden_states, adjacency = features.word_embeddings, features.adjacency
        if not config.syntax:
            word_mask = features.spans >= 0
            adjacency = (word_mask[:, :, None] & word_mask[:, None, :]).to(adjacency.dtype)
        for step, layer in enumerate(self.graph):
            if config.weighted_graph:  # eq. 11: A^k_ij = V̄_j · A_ij
                weights = config.adjacency_scale * adjacency * mixed_scores[:, step, None, :]
            else:
                weights = normalize_scores(adjacency)
            hidden_states = layer(weights @ hidden_states).relu()  # eq. 12
        graph_output = (hidden_states * features.pooling_weights[..., None]).sum(1)
        logits = self.classifier(torch.cat([graph_output, features.pooled], -1))  # eq. 14–15

        steps = StepAttributions(
            attention=features.attention,
            word_scores=word_scores,
            span_scores=span_scores,
            mixed_scores=mixed_scores,
            top_k_mass=top_k_mass,
            output_delta=features.output_delta,
            convergence_error=features.convergence_error,
        )
        return ModelOutput(logits / config.temperature, steps=steps)

    def permute_attention(
        self, features: DmanFeatures, query: AspectQuery, permutations: Tensor
    ) -> DmanFeatures:
        """Recompute one example for each of `permutations`, [row, word], as in Figure 1(b)."""
        count, word_count = permutations.shape
        return self.attribute(
            features.word_embeddings.expand(count, -1, -1),
            AspectPositions.from_queries([query] * count, word_count, self.device),
            SyntaxGraph.from_queries([query] * count, word_count, self.device),
            permutation=permutations.to(self.device),
        )

    def get_pooled_positions(self, positions: AspectPositions) -> AspectPositions:
        """Return the words that F^c pools, which the paper leaves open."""
        return positions.expand_to_sentence() if self.config.pool_sentence else positions

    def _compute_probability(
        self,
        positions: AspectPositions,
        permutation: Tensor | None,
        target: Tensor,
        first_block: int,
        x: Tensor,
        scale: Tensor,
    ) -> Tensor:
        """Return F(scale · x) for each row's target label, [node, batch]."""
        logits = self.stack(x, positions, first_block, scale, permutation).logits
        probabilities = logits.float().softmax(-1)
        return probabilities[:, torch.arange(len(target), device=x.device), target]

    @torch.no_grad()
    def _compute_baseline_probabilities(self) -> Tensor:
        """Return F(0), [step, label]. All words are then equal, so one stands for any text."""
        config, zero = self.config, torch.zeros(1, 1, dtype=torch.long, device=self.device)
        positions = AspectPositions(zero == 0, zero, zero, zero + 1.0)
        x = torch.zeros(1, 1, config.hidden_size, device=self.device)
        first_blocks = (step + config.attribute_outputs for step in range(config.step_count))
        return torch.cat([self.stack(x, positions, i).logits for i in first_blocks]).softmax(-1)

    # The rest of the `AspectClassifier` interface, which is not part of the paper

    @property
    def shares_passage_encodings(self) -> bool:
        """Without pair input, E_0 does not depend on the aspect."""
        return not self.config.pair_input

    def replace_graph(self, features: DmanFeatures, queries: Sequence[AspectQuery]) -> DmanFeatures:
        """Keep the attributions, which do not depend on the graph."""
        graph = SyntaxGraph.from_queries(queries, features.spans.shape[1], self.device)
        return replace(features, adjacency=graph.adjacency, spans=graph.spans)

    def forward(
        self, queries: Sequence[AspectQuery], input_embeddings: Tensor | None = None
    ) -> Features:
        """Run the attribution module alone. The final logits would need second derivatives."""
        batch = self.build_batch(queries)
        words = self.project(self.encode(batch.inputs, input_embeddings))[batch.text_indices]
        return Features(self.stack(words, self.get_pooled_positions(batch.positions)).logits)

    def compute_extraction_logits(self, hidden_states: Tensor, word_mask: Tensor) -> Tensor:
        """Return BIO logits, [text, word, tagger, tag]: explicit aspects, then any implicit."""
        logits = [self.tagger(hidden_states)]
        if self.config.implicit_aspects:
            logits.append(self.implicit_tagger(hidden_states))
        return torch.stack(logits, 2)

    def build_training_stages(self, config: TrainingConfig) -> list[TrainingStage]:
        """Return the two stages of §3.4."""
        return build_stages(self, config)
