"""Validation metrics of a model in training, and its calibration."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional as F

from dman.devices import get_max_batch_tokens, guard_device_calls
from dman.models.base import AspectClassifier
from dman.models.training_types import AspectTarget, TrainingBatch, TrainingFeature
from dman.training.features import batch_features


@dataclass(frozen=True)
class ValidationResult:
    """Metrics in percent, by name, and the predictions behind them."""

    metrics: dict[str, float]
    logits: Tensor  # those that the accuracies measure
    feature_logits: Tensor  # `Features.logits`: for DMAN, before the GCN
    labels: Tensor


@guard_device_calls()
@torch.no_grad()
def validate(
    model: AspectClassifier, features: Sequence[TrainingFeature], use_prediction: bool = True
) -> ValidationResult:
    """Measure each source's accuracy and each step's hit@1.

    Args:
        model: The model, which is put in evaluation mode.
        features: Held-out features.
        use_prediction: Whether to measure the final logits instead of `Features.logits`.
    """
    model.eval()
    logits, feature_logits, labels, sources = [], [], [], []
    hits: dict[str, list[float]] = defaultdict(list)
    labeled = [feature for feature in features if feature.aspects]
    for group in batch_features(labeled, model.config, get_max_batch_tokens(model.device)):
        batch = TrainingBatch.from_features(group, model.device)
        model_features = model.compute_features(batch.queries)
        output = model.predict(model_features, model.spec.default_settings)
        labels.append(batch.labels)
        sources += batch.sources
        feature_logits.append(model_features.logits)
        logits.append(output.logits if use_prediction else model_features.logits)
        if output.steps:
            for name, is_hit in _find_hits(batch.aspects, output.steps.word_scores):
                hits[name].append(is_hit)
    all_logits, all_labels = torch.cat(logits).cpu(), torch.cat(labels).cpu()
    correctness: dict[str, list[float]] = {source: [] for source in sorted({*sources})}
    for source, is_correct in zip(sources, all_logits.argmax(-1) == all_labels, strict=True):
        correctness[source].append(float(is_correct))
    metrics = {name: round(100 * fmean(values), 1) for name, values in (correctness | hits).items()}
    return ValidationResult(metrics, all_logits, torch.cat(feature_logits).cpu(), all_labels)


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """Return the divisor of the logits that maximizes the likelihood of the held-out labels.

    It is at least 1, so that a few correct predictions cannot increase the model's confidence.
    """
    candidates = torch.logspace(0, 1, 201)
    losses = torch.stack([F.cross_entropy(logits / t, labels) for t in candidates])
    return round(float(candidates[losses.argmin()]), 3)


def _find_hits(aspects: Sequence[AspectTarget], word_scores: Tensor) -> Iterator[tuple[str, bool]]:
    """Yield whether each step's top context word is an opinion word, for annotated aspects."""
    for aspect, step_scores in zip(aspects, word_scores.tolist(), strict=True):
        if aspect.opinion_words and not aspect.implicit:
            for number, scores in enumerate(step_scores, start=1):
                top_word = max(aspect.query.context_words, key=scores.__getitem__)
                yield f"hit{number}", top_word in aspect.opinion_words
