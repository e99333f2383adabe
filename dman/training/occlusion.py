"""Occlusion scores of the model in training: the target of step 1's attribution."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from dman.devices import get_max_batch_tokens, guard_device_calls
from dman.models.base import AspectClassifier
from dman.models.batches import batch_by_length
from dman.models.losses import compute_log_odds
from dman.models.training_types import TrainingFeature
from dman.text.passage import AspectQuery


@guard_device_calls()
@torch.no_grad()
def compute_occlusion(
    model: AspectClassifier, mask_token_id: int, features: Sequence[TrainingFeature]
) -> Tensor:
    """Measure the drop in each aspect's gold log-odds when each word alone is masked.

    One masked copy of a passage serves all of its aspects. The words of an explicit aspect are
    not masked for that aspect, as in the faithfulness tests.

    Args:
        model: The model, which is put in evaluation mode.
        mask_token_id: The encoder's mask token.
        features: Features that have at least one aspect.

    Returns:
        Drops clamped at zero, [aspect, word], with the aspects of all features in order.
    """
    model.eval()
    aspects = [aspect for feature in features for aspect in feature.aspects]
    word_count = max(len(feature.passage) for feature in features)
    queries: list[AspectQuery] = []
    cells: list[tuple[int, int]] = []  # (aspect row, masked word); the last column is unmasked
    first_row = 0
    for feature in features:
        rows = list(enumerate(feature.aspects, first_row))
        first_row += len(rows)
        queries += [aspect.query for _, aspect in rows]
        cells += [(row, word_count) for row, _ in rows]
        for word in range(len(feature.passage)):
            passage = feature.passage.mask_words([word], mask_token_id)
            for row, aspect in rows:
                if aspect.implicit or word not in range(*aspect.query.aspect):
                    queries.append(replace(aspect.query, passage=passage))
                    cells.append((row, word))

    log_odds = torch.full((len(aspects), word_count + 1), torch.inf)
    batches = batch_by_length(
        range(len(queries)),
        lambda index: len(queries[index].passage.input_ids),
        get_max_batch_tokens(model.device),
    )
    for indices in batches:
        logits = model([queries[index] for index in indices]).logits.float().cpu()
        row_indices, word_indices = torch.tensor([cells[i] for i in indices]).T
        labels = torch.tensor([aspects[row].label for row in row_indices])
        log_odds[row_indices, word_indices] = compute_log_odds(logits, labels)
    return (log_odds[:, -1:] - log_odds[:, :-1]).clamp(min=0)


def attach_occlusion(
    features: Sequence[TrainingFeature], occlusion: Tensor
) -> list[TrainingFeature]:
    """Return `features` with the rows of `compute_occlusion`'s result on their aspects."""
    rows = iter(occlusion.tolist())
    return [
        replace(f, aspects=[replace(a, occlusion=next(rows)[: len(f.passage)]) for a in f.aspects])
        for f in features
    ]
