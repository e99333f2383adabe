"""Losses that the architectures share.

Batches hold texts of similar length, so their numbers of aspects differ. Each loss is a sum divided
by a constant, never a mean, so that an aspect has the same weight in any batch.
"""

from typing import TYPE_CHECKING

from torch import Tensor
from torch.nn import functional as F

from dman.models.training_types import IGNORE_INDEX, TrainingBatch
from dman.schemas.training import TrainingConfig

if TYPE_CHECKING:
    from dman.models.base import AspectClassifier

TOKENS_PER_ASPECT = 20  # about the average in the training data


def compute_classification_loss(
    model: "AspectClassifier", config: TrainingConfig, batch: TrainingBatch
) -> Tensor:
    """Return the label loss of `model.forward`, plus any category detection loss."""
    loss = compute_label_loss(model(batch.queries).logits, batch, config, config.label_smoothing)
    targets = [feature.extraction_target for feature in batch.features]
    if model.spec.extracts_aspects and any(targets):
        inputs = model.build_passage_inputs(batch.passages)
        logits = model.compute_extraction_logits(model.encode(inputs), inputs.word_mask)
        padded = batch.pad_targets(targets, logits.shape[1])
        annotated = (padded != IGNORE_INDEX).float()
        detection = F.binary_cross_entropy_with_logits(
            logits, padded * annotated, annotated, reduction="sum"
        )
        loss = loss + config.extraction_loss_weight * detection / get_aspects_per_batch(config)
    return loss


def compute_label_loss(
    logits: Tensor, batch: TrainingBatch, config: TrainingConfig, label_smoothing: float
) -> Tensor:
    """Return the cross-entropy of `logits`, [batch, label], weighted by source."""
    logits = logits.float()
    weights = logits.new_tensor(
        [config.mams_loss_weight if source == "mams" else 1 for source in batch.sources]
    )
    losses = F.cross_entropy(
        logits, batch.labels, reduction="none", label_smoothing=label_smoothing
    )
    return (weights * losses).sum() / get_aspects_per_batch(config)


def compute_log_odds(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the log-odds of `labels` ([batch]) from `logits` ([..., batch, label])."""
    is_label = F.one_hot(labels, logits.shape[-1]).bool()
    return (logits * is_label).sum(-1) - logits.masked_fill(is_label, -1e9).logsumexp(-1)


def get_aspects_per_batch(config: TrainingConfig) -> float:
    """Return the constant that divides a sum of losses over aspects."""
    return config.max_batch_tokens / TOKENS_PER_ASPECT
