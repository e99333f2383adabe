"""Captum's Integrated Gradients at the input embeddings, on an adaptively subdivided path.

From the masked text to the real one, the probability is nearly flat and then jumps. Forward passes,
which cost half as much as gradients, locate the jumps, and Captum integrates each interval.
"""

from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from dman.devices import AllocationError, guard_device_calls
from dman.errors import InputError
from dman.explain.inspection import Inspection
from dman.schemas.diagnostics import Scores

INITIAL_ALPHAS = (0, 0.3, 0.42, 0.5, 0.58, 0.7, 1)  # most jumps are near the middle
SUBDIVISION_THRESHOLD = 0.15  # an interval whose probability changes by more is halved
MAX_SUBDIVISIONS = 3
STEPS_PER_INTERVAL = 2
MAX_REFINEMENTS = 12  # rounds of bisecting the intervals that have not converged
CONVERGENCE_TOLERANCE = 0.05


class EmbeddingPath:
    """A label's probability along the line from the baseline embeddings to the input's.

    The baseline masks the context words. For an implicit aspect, whose own words are the opinion,
    it masks those too. The probability is that of the model's `forward`, before calibration.
    """

    def __init__(self, inspection: Inspection, label: str) -> None:
        """Embed the input.

        Raises:
            InputError: The model has no such label, or does not support input gradients.
        """
        engine = inspection.engine
        if not engine.spec.supports_input_gradients:
            raise InputError(
                "This model does not support input gradients.",
                code="unsupported_capability",
                capability="input_gradients",
            )
        self._inspection, self._model = inspection, engine.model
        self._query = inspection.aspect_input.query
        self._label_index = engine.spec.labels.get_index(label)
        self.inputs = self._model.build_inputs([self._query])
        embeddings = self._model.embed_tokens(self.inputs.input_ids)
        self.input_embeddings, self._dtype = embeddings.float(), embeddings.dtype
        self.batch_size = max(engine.max_batch_tokens // embeddings.shape[1], 1)

    @cached_property
    def baseline(self) -> Tensor:
        """The embeddings of the masked text. A model without a mask token raises `InputError`."""
        engine, aspect_input = self._inspection.engine, self._inspection.aspect_input
        query, mask_token_id = aspect_input.query, engine.tokenizer.mask_token_id
        is_implicit = engine.is_implicit(aspect_input.tokenized_document, aspect_input.aspect)
        masked_words = range(len(query.passage)) if is_implicit else query.context_words
        masked_query = replace(query, passage=query.passage.mask_words(masked_words, mask_token_id))
        baseline_ids = self._model.build_inputs([masked_query]).input_ids
        # The second segment of a pair input names the aspect, so it is never masked.
        baseline_ids = baseline_ids.where(self.inputs.token_type_ids == 0, self.inputs.input_ids)
        return self._model.embed_tokens(baseline_ids).float()

    def __call__(self, embeddings: Tensor) -> Tensor:
        """Map embeddings, [row, token, hidden], to the label's probability, [row]."""
        return self._compute_logits(embeddings).softmax(-1)[:, self._label_index]

    def compute_log_odds(self, embeddings: Tensor) -> Tensor:
        """Map embeddings, [row, token, hidden], to the label's log-odds, [row]."""
        logits = self._compute_logits(embeddings).roll(-self._label_index, -1)
        return logits[:, 0] - logits[:, 1:].logsumexp(-1)

    def sum_by_word(self, token_scores: Tensor) -> Scores:
        """Sum `token_scores`, [token], over the tokens of each word."""
        return tuple((self.inputs.token_to_word_matrix[0] @ token_scores.float()).tolist())

    def interpolate(self, alphas: Tensor) -> Tensor:
        """Return the embeddings at each of `alphas`, from 0 (the baseline) to 1 (the input)."""
        return self.baseline.lerp(self.input_embeddings, alphas[:, None, None])

    @torch.no_grad()
    def compute_probabilities(self, alphas: Tensor) -> Tensor:
        """Return the label's probability at each of `alphas`."""
        return torch.cat([self(self.interpolate(batch)) for batch in alphas.split(self.batch_size)])

    def _compute_logits(self, embeddings: Tensor) -> Tensor:
        queries = [replace(self._query, passage=replace(self._query.passage)) for _ in embeddings]
        return self._model(queries, embeddings.to(self._dtype)).logits


def integrate_path(path: EmbeddingPath) -> tuple[Tensor, float]:
    """Return each token's signed attribution, and the convergence error of their sum."""
    while path.batch_size > 1:
        try:
            with guard_device_calls():
                return _integrate_intervals(path)
        except AllocationError:
            path.batch_size //= 2
    return _integrate_intervals(path)


def _integrate_intervals(path: EmbeddingPath) -> tuple[Tensor, float]:
    """Integrate each interval, then bisect those with the largest errors until all converge."""
    alphas = path.input_embeddings.new_tensor(INITIAL_ALPHAS)
    probabilities = path.compute_probabilities(alphas)
    for _ in range(MAX_SUBDIVISIONS):
        is_steep = probabilities.diff().abs() > SUBDIVISION_THRESHOLD
        if not is_steep.any():
            break
        alphas, probabilities = _bisect_intervals(path, alphas, probabilities, is_steep)
    attributions = _integrate(path, alphas[:-1], alphas[1:])
    for _ in range(MAX_REFINEMENTS):
        errors = attributions.sum(-1) - probabilities.diff()
        if max(errors.sum().abs(), errors.abs().max()) < CONVERGENCE_TOLERANCE:  # errors may cancel
            break
        is_inaccurate = errors.abs() >= errors.abs().max() / 2
        alphas, probabilities = _bisect_intervals(path, alphas, probabilities, is_inaccurate)
        attributions = attributions.repeat_interleave(1 + is_inaccurate, 0)
        is_new = is_inaccurate.repeat_interleave(1 + is_inaccurate)
        attributions[is_new] = _integrate(path, alphas[:-1][is_new], alphas[1:][is_new])
    return attributions.sum(0), abs((attributions.sum() - probabilities.diff().sum()).item())


def _integrate(path: EmbeddingPath, starts: Tensor, ends: Tensor) -> Tensor:
    """Return the attributions, [interval, token], between each pair of alphas."""
    from captum.attr import IntegratedGradients

    attributions = [
        IntegratedGradients(path).attribute(
            path.interpolate(end),
            path.interpolate(start),
            n_steps=STEPS_PER_INTERVAL,
            internal_batch_size=path.batch_size,
        )
        for start, end in zip(
            starts.split(path.batch_size), ends.split(path.batch_size), strict=True
        )
    ]
    return torch.cat(attributions).sum(-1).float()


def _bisect_intervals(
    path: EmbeddingPath, alphas: Tensor, probabilities: Tensor, is_selected: Tensor
) -> tuple[Tensor, Tensor]:
    """Insert the midpoint of each selected interval into `alphas` and `probabilities`."""
    midpoints = (alphas[:-1] + alphas.diff() / 2)[is_selected]
    alphas, order = torch.cat([alphas, midpoints]).sort()
    return alphas, torch.cat([probabilities, path.compute_probabilities(midpoints)])[order]
