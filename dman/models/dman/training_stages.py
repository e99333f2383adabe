"""DMAN's two training stages (§3.4) and their losses."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dman.devices import autocast_cpu_bfloat16, select_encoder_dtype
from dman.models.batches import AspectPositions
from dman.models.dman.attribution import Quadrature, compute_integrated_gradients, normalize_scores
from dman.models.losses import compute_label_loss, compute_log_odds, get_aspects_per_batch
from dman.models.training_types import TrainingBatch, TrainingStage
from dman.schemas.training import TrainingConfig

if TYPE_CHECKING:
    from dman.models.dman.model import DMAN

OCCLUSION_FRACTION = 0.8  # of step 1's target; the rest is on the opinion words
MIN_TOTAL_OCCLUSION = 1.0  # log-odds; a smaller total is mostly noise, and gets less weight
PROPORTION_EPSILON = 0.002  # bounds the gradient at a target word that has no attribution


def build_stages(model: "DMAN", config: TrainingConfig) -> list[TrainingStage]:
    """Return stage 1, which trains all but the GCN, and stage 2, which freezes the encoder."""
    probe = nn.Linear(model.encoder.hidden_size, len(model.config.labels), device=model.device)
    # The paper's wide head is slow in float32 on a CPU, but second-order gradients need float32.
    is_bfloat16 = select_encoder_dtype(model.device) == torch.bfloat16
    autocast = partial(autocast_cpu_bfloat16, is_bfloat16 and not config.attribution_loss_weight)

    def run_stage1(batch: TrainingBatch) -> Tensor:
        with autocast():
            return compute_stage1_loss(model, probe, batch, config)

    def run_stage2(batch: TrainingBatch) -> Tensor:
        with autocast():
            return compute_stage2_loss(model, batch, config)

    return [
        TrainingStage(
            title="epoch",
            compute_loss=run_stage1,
            epochs=config.epochs,
            extra_decay_epochs=config.extra_decay_epochs,
            frozen_layers=config.frozen_layers,
            trains_extraction=model.config.extracts_aspects,
            uses_syntax=model.config.pair_input,
            uses_occlusion=bool(config.attribution_loss_weight and config.occlusion_texts),
            trains_prediction=False,
            auxiliary_parameters=dict(probe.named_parameters("probe")),
        ),
        TrainingStage(
            title="graph epoch",
            compute_loss=run_stage2,
            epochs=config.graph_epochs,
            frozen_layers=model.encoder.layer_count,
            max_batches=config.max_graph_batches,
            initialize=partial(_initialize_final_classifier, model),
        ),
    ]


def compute_stage1_loss(
    model: "DMAN", probe: nn.Linear, batch: TrainingBatch, config: TrainingConfig
) -> Tensor:
    """Return eq. 13 plus the probe, attribution and extraction losses, which the paper lacks."""
    collated = model.build_batch(batch.queries, batch.passages)
    text_indices, positions = collated.text_indices, model.get_pooled_positions(collated.positions)
    hidden_states = model.encode(collated.inputs)
    output = model.stack(model.project(hidden_states)[text_indices], positions)
    loss = compute_label_loss(output.logits, batch, config, config.label_smoothing)  # eq. 13
    if config.probe_loss_weight:
        aspect_weights = normalize_scores((positions.relative_positions == 0).float())
        logits = (probe(hidden_states)[text_indices] * aspect_weights[..., None]).sum(1)
        probe_loss = compute_label_loss(logits, batch, config, config.label_smoothing)
        loss = loss + config.probe_loss_weight * probe_loss
    if config.attribution_loss_weight:
        total = _compute_attribution_loss(model, output.block_inputs, positions, batch, config)
        loss = loss + config.attribution_loss_weight * total / get_aspects_per_batch(config)
    if model.config.extracts_aspects:
        logits = model.compute_extraction_logits(hidden_states, collated.inputs.word_mask)
        total = _compute_tagging_loss(logits, batch, config)
        loss = loss + config.extraction_loss_weight * total / config.max_batch_tokens
    return loss


def compute_stage2_loss(model: "DMAN", batch: TrainingBatch, config: TrainingConfig) -> Tensor:
    """Return eq. 16, with the encoder frozen."""
    collated = model.build_batch(batch.queries, batch.passages)
    with torch.set_grad_enabled(config.tune_blocks):
        with torch.no_grad():
            words = model.project(model.encode(collated.inputs))[collated.text_indices]
        features = model.attribute(words, collated.positions, collated.graph)
    dropout_mask = torch.rand(len(words), 1, device=words.device) >= config.pooled_dropout
    features = replace(features, pooled=features.pooled * dropout_mask)
    logits = model.predict(features, model.spec.default_settings).logits
    loss = compute_label_loss(logits, batch, config, 0)  # eq. 16
    if config.tune_blocks:  # IG explains the blocks' own classifier, which must stay accurate
        loss = loss + compute_label_loss(features.logits, batch, config, 0)
    return loss


@torch.no_grad()
def _initialize_final_classifier(model: "DMAN") -> None:
    """Start eq. 15 as stage 1's classifier, with zero weights on the untrained GCN."""
    stage1 = model.stack.classifier
    model.classifier.weight.copy_(torch.cat([stage1.weight * 0, stage1.weight], 1))
    model.classifier.bias.copy_(stage1.bias)


def _compute_attribution_loss(
    model: "DMAN",
    block_inputs: list[Tensor],
    positions: AspectPositions,
    batch: TrainingBatch,
    config: TrainingConfig,
) -> Tensor:
    """Sum the cross-entropies from each step's target to its attribution over words.

    One random point of IG's path estimates the integral. The gradient is that of the gold label's
    log-odds: its proportions equal those of the probability's, but it does not saturate.
    """
    quadrature = Quadrature((0.25 + 0.75 * float(torch.rand(())),), (1.0,))
    word_count = positions.word_mask.shape[1]
    targets = _build_attribution_targets(batch, config, len(block_inputs), word_count)
    targets = targets.to(model.device)

    def predict_log_odds(rows: list[int], step: int, x: Tensor, scale: Tensor) -> Tensor:
        logits = model.stack(x, positions.select_rows(rows), step, scale).logits
        return compute_log_odds(logits, batch.labels[rows])

    loss = targets.new_zeros(())
    for step, (x, target) in enumerate(zip(block_inputs, targets, strict=True)):
        if rows := target.any(-1).nonzero().flatten().tolist():
            attributions = compute_integrated_gradients(
                partial(predict_log_odds, rows, step), x[rows], quadrature, differentiable=True
            )
            proportions = normalize_scores(attributions.abs().sum(-1) + 1e-9)
            loss = loss - (target[rows] * (proportions + PROPORTION_EPSILON).log()).sum()
    return loss


def _build_attribution_targets(
    batch: TrainingBatch, config: TrainingConfig, step_count: int, word_count: int
) -> Tensor:
    """Return [step, batch, word]. A row sums to its loss weight, which is 0 with no target."""
    opinions = torch.zeros(len(batch.aspects), word_count)
    occlusion = torch.zeros_like(opinions)
    for row, aspect in enumerate(batch.aspects):
        opinions[row, [*aspect.opinion_weights]] = torch.tensor([*aspect.opinion_weights.values()])
        occlusion[row, : len(aspect.occlusion)] = torch.tensor(aspect.occlusion)
    opinions = normalize_scores(opinions)
    targets = opinions.repeat(step_count, 1, 1)
    if config.occlusion_texts:
        mixture = (
            OCCLUSION_FRACTION * normalize_scores(occlusion) + (1 - OCCLUSION_FRACTION) * opinions
        )
        reliability = (occlusion.sum(-1, keepdim=True) / MIN_TOTAL_OCCLUSION).clamp(max=1)
        targets[0] = config.occlusion_loss_weight * reliability * normalize_scores(mixture)
    return targets


def _compute_tagging_loss(logits: Tensor, batch: TrainingBatch, config: TrainingConfig) -> Tensor:
    """Sum the BIO cross-entropies of `logits`, [text, word, tagger, tag]."""
    features, (_, word_count, tagger_count, _) = batch.features, logits.shape
    by_tagger = [[f.extraction_target for f in features], [f.implicit_target for f in features]]
    targets = torch.stack([batch.pad_targets(t, word_count) for t in by_tagger[:tagger_count]], -1)
    losses = F.cross_entropy(logits.movedim(-1, 1), targets, reduction="none").sum((1, 2))
    weights = [config.extraction_source_weights.get(feature.source, 1) for feature in features]
    return losses @ losses.new_tensor(weights)
