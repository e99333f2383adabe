"""Word-level attribution methods from Captum, which are independent of a model's own scores."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from dman.devices import guard_device_calls
from dman.explain.inspection import Inspection
from dman.explain.integrated_gradients import EmbeddingPath, integrate_path
from dman.explain.masked_prediction import MaskedPredictor
from dman.explain.surrogates import WordMaskFunction, fit_kernel_shap, fit_lime
from dman.schemas.diagnostics import Scores
from dman.schemas.settings import Settings


@guard_device_calls()
def compute_gradient_x_input(inspection: Inspection, label: str) -> Scores:
    """Return the dot product of each word's embeddings and the gradient of the label's log-odds.

    The probability's gradient ranks the words equally, but vanishes for a confident prediction.
    """
    from captum.attr import InputXGradient

    path = EmbeddingPath(inspection, label)
    embeddings = path.input_embeddings.clone().requires_grad_()
    return path.sum_by_word(InputXGradient(path.compute_log_odds).attribute(embeddings)[0].sum(-1))


@guard_device_calls()
def compute_input_ig(inspection: Inspection, label: str) -> tuple[Scores, float]:
    """Return each word's signed IG at the input embeddings, and the convergence error."""
    path = EmbeddingPath(inspection, label)
    token_attributions, error = integrate_path(path)
    return path.sum_by_word(token_attributions), error


def compute_occlusion(predictor: MaskedPredictor, label: str, settings: Settings) -> Scores:
    """Return the drop in the label's final probability when each word alone is masked."""
    words = range(len(predictor.inspection.passage))
    return attribute_words(_ablate_words, predictor, label, settings, words)


def compute_lime(predictor: MaskedPredictor, label: str, settings: Settings) -> Scores:
    """Return each context word's LIME coefficient for the label's final probability."""
    return attribute_words(fit_lime, predictor, label, settings)


def compute_shap(predictor: MaskedPredictor, label: str, settings: Settings) -> Scores:
    """Return each context word's Shapley value for the label's final probability."""
    return attribute_words(fit_kernel_shap, predictor, label, settings)


PERTURBATION_METHODS = {"occlusion": compute_occlusion, "lime": compute_lime, "shap": compute_shap}


def attribute_words(
    attribute: Callable[[WordMaskFunction, int], Tensor],
    predictor: MaskedPredictor,
    label: str,
    settings: Settings,
    words: Sequence[int] | None = None,
) -> Scores:
    """Run a method that masks words.

    Args:
        attribute: Maps a function of word masks and their length to attributions, [1, word].
        predictor: The aspect to explain.
        label: The label whose final probability is attributed.
        settings: K, α and τ.
        words: The indices of the words to mask, or None for the context words.

    Returns:
        A score for each word in the window, which is 0 outside `words`.

    Raises:
        InputError: The model has no such label, or no mask token.
    """
    inspection = predictor.inspection
    label_index = inspection.engine.spec.labels.get_index(label)
    indices = torch.tensor(inspection.explain().context_words if words is None else words)

    def predict_probability(word_mask: Tensor) -> Tensor:
        masks = [indices[row == 0].tolist() for row in word_mask]
        return predictor.predict_probabilities(masks, settings)[:, label_index]

    scores = torch.zeros(len(inspection.passage))
    if len(indices):
        scores[indices] = attribute(predict_probability, len(indices))[0]
    return tuple(scores.tolist())


def _ablate_words(function: WordMaskFunction, word_count: int) -> Tensor:
    from captum.attr import FeatureAblation

    inputs = torch.ones(1, word_count)
    return FeatureAblation(function).attribute(inputs, perturbations_per_eval=word_count)
