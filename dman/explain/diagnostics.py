"""The slower diagnostics of one aspect, singly or all together."""

from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Protocol, cast

import numpy as np
from torch import Tensor

from dman.devices import guard_device_calls
from dman.explain.aopc import score_faithfulness
from dman.explain.attention_shuffle import AttentionShuffler
from dman.explain.captum_methods import (
    PERTURBATION_METHODS,
    compute_gradient_x_input,
    compute_input_ig,
)
from dman.explain.faithfulness import measure_faithfulness
from dman.explain.inspection import Inspection
from dman.explain.masked_prediction import MaskedPredictor
from dman.explain.sensitivity import (
    compute_sensitivity_curves,
    get_setting,
    get_sweep_grid,
    measure_setting_effect,
    replace_setting,
)
from dman.schemas.diagnostics import (
    CAPTUM_METHODS,
    AttentionShuffle,
    CaptumAttributions,
    Diagnostics,
    Faithfulness,
    Scores,
    SensitivityCurve,
    SettingEffect,
)
from dman.schemas.explanations import Explanation
from dman.schemas.settings import Settings


class _StepFeatures(Protocol):
    """The features of a model with attribution steps."""

    attributions: Tensor  # [batch, step, word, dim]


class DiagnosticsRunner:
    """Computes one aspect's diagnostics on demand, and caches those that ignore the settings.

    Attributes:
        inspection: The aspect.
    """

    def __init__(self, inspection: Inspection) -> None:
        self.inspection, self._predictor = inspection, MaskedPredictor(inspection)
        self._compute_input_ig = cache(partial(compute_input_ig, inspection))
        self._compute_gradient_x_input = cache(partial(compute_gradient_x_input, inspection))
        self._effects_by_setting: dict[str, tuple[Settings, SettingEffect]] = {}

    @cached_property
    def encoder_attention(self) -> Scores:
        """The last encoder layer's attention from the aspect."""
        return self.inspection.encoder_attention()

    @cached_property
    @guard_device_calls()
    def dimension_scores(self) -> np.ndarray:
        """The absolute attributions, [step, word, dim], with each word's in descending order."""
        attributions = cast(_StepFeatures, self.inspection.features).attributions[0]
        return attributions.abs().float().sort(descending=True).values.cpu().numpy()

    def list_settings(self) -> list[str]:
        """Return the names that `measure_setting_effect` accepts."""
        return list(get_sweep_grid(self.inspection.engine.spec))

    def list_methods(self) -> list[str]:
        """Return the methods that the model supports: attention first, and Captum's last."""
        spec, explanation = self.inspection.engine.spec, self.inspection.explain()
        return [
            *(["encoder"] if spec.supports_encoder_attention else []),
            *(f"block{number}" for number in range(1, spec.step_count)),
            *explanation.window_scores,
            *(["gradient_x_input"] if spec.supports_input_gradients else []),
            *(["input_ig"] if spec.supports_input_gradients and spec.supports_masking else []),
            *(PERTURBATION_METHODS if spec.supports_masking else []),
        ]

    def compute_scores(self, method: str, explanation: Explanation, label: str) -> Scores:
        """Return the word scores of one of `list_methods`.

        Args:
            method: The method's name.
            explanation: A result of `inspection.explain`, which provides the settings.
            label: The label that Captum's methods explain.
        """
        if method == "encoder":
            return self.encoder_attention
        if method == "input_ig":
            return self._compute_input_ig(label)[0]
        if method == "gradient_x_input":
            return self._compute_gradient_x_input(label)
        if method in PERTURBATION_METHODS:
            return PERTURBATION_METHODS[method](self._predictor, label, explanation.settings)
        return (explanation.collect_additional_scores(()) | explanation.window_scores)[method]

    def compute_captum_attributions(self, settings: Settings, label: str) -> CaptumAttributions:
        """Return the word scores of each of Captum's methods for `label`."""
        explanation = self.inspection.explain(settings)
        scores = {name: self.compute_scores(name, explanation, label) for name in CAPTUM_METHODS}
        error = self._compute_input_ig(label)[1]
        return CaptumAttributions(label, convergence_error=error, **scores)

    def shuffle_attention(self, settings: Settings) -> tuple[AttentionShuffle, ...]:
        """Return the prediction under each of several permutations of the blocks' attention."""
        return self._shuffler.predict(settings)

    def measure_setting_effect(self, settings: Settings, name: str) -> SettingEffect:
        """Return the effect of the setting `name`. It is cached until another setting changes."""
        other_settings = replace_setting(settings, name, 0)
        cached_settings, effect = self._effects_by_setting.get(name, (None, None))
        if effect is None or cached_settings != other_settings:
            effect = measure_setting_effect(self.inspection, settings, name)
            self._effects_by_setting[name] = other_settings, effect
        return replace(effect, curve=replace(effect.curve, current=get_setting(settings, name)))

    def measure_faithfulness(
        self, settings: Settings, captum: CaptumAttributions | None = None
    ) -> Faithfulness:
        """Run the deletion test on the model's own scores.

        Args:
            settings: K, α and τ.
            captum: If given, its methods and the other attention scores are also tested, and
                every method gets ferret's scores.

        Returns:
            Each method's result for the predicted label.
        """
        if not captum:
            return measure_faithfulness(self._predictor, settings)
        explanation = self.inspection.explain(settings)
        other_scores = explanation.collect_additional_scores(self.encoder_attention, captum)
        result = measure_faithfulness(self._predictor, settings, other_scores)
        all_scores = explanation.window_scores | other_scores
        tested_scores = {method: all_scores[method] for method in result.methods}
        return replace(result, scores=score_faithfulness(self._predictor, settings, tested_scores))

    def compute_sensitivity_curves(self, settings: Settings) -> tuple[SensitivityCurve, ...]:
        """Return the probabilities as each setting varies and the others stay at `settings`."""
        return compute_sensitivity_curves(self.inspection, settings)

    @cached_property
    def _shuffler(self) -> AttentionShuffler:
        return AttentionShuffler(self.inspection)


def explain_with_diagnostics(
    inspection: Inspection, settings: Settings, label: str | None = None
) -> Explanation:
    """Explain an aspect, with encoder attention, sensitivity, faithfulness and Captum's methods.

    Args:
        inspection: The aspect to explain.
        settings: K, α and τ.
        label: The label that Captum's methods explain, or None for the predicted one.

    Raises:
        InputError: The model has no such label, or does not support one of the methods.
    """
    explanation, runner = inspection.explain(settings), DiagnosticsRunner(inspection)
    attention = runner.encoder_attention
    captum = runner.compute_captum_attributions(settings, label or explanation.prediction)
    faithfulness = runner.measure_faithfulness(settings, captum)
    curves = runner.compute_sensitivity_curves(settings)
    return replace(explanation, checks=Diagnostics(attention, curves, faithfulness, captum))
