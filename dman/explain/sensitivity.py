"""The sensitivity of the probabilities to K, α and τ."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from dman.devices import guard_device_calls
from dman.explain.inspection import Inspection
from dman.schemas.diagnostics import SensitivityCurve, SettingEffect
from dman.schemas.model_spec import ModelSpec
from dman.schemas.settings import Settings

TAUS = (0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)


def get_sweep_grid(spec: ModelSpec) -> dict[str, Sequence[float]]:
    """Return values that span each of a model's settings, keyed "k", "alpha" and "tauN"."""
    if not spec.step_count:
        return {}
    ks = sorted({1, 3, 10, 30, *np.linspace(0, spec.max_k, 9, dtype=int)[1:].tolist()})
    taus = {f"tau{step + 1}": TAUS for step in range(spec.step_count)}
    alphas = [tenths / 10 for tenths in range(11)]
    return {"k": [k for k in ks if 1 <= k <= spec.max_k], "alpha": alphas, **taus}


def get_setting(settings: Settings, name: str) -> float:
    """Return one setting, by its name in `get_sweep_grid`."""
    return settings.tau[int(name[3:]) - 1] if name.startswith("tau") else getattr(settings, name)


def replace_setting(settings: Settings, name: str, value: float) -> Settings:
    """Return a copy with one setting replaced. The name "tau" replaces that of every step."""
    if name == "k":
        return replace(settings, k=int(value))
    if name == "alpha":
        return replace(settings, alpha=value)
    taus = (
        value if name in ("tau", f"tau{n}") else tau for n, tau in enumerate(settings.tau, start=1)
    )
    return replace(settings, tau=tuple(taus))


def compute_sensitivity_curves(
    inspection: Inspection, settings: Settings
) -> tuple[SensitivityCurve, ...]:
    """Return one curve for each setting, with the others held at `settings`."""
    return tuple(
        _compute_curve(inspection, settings, name, sorted({*grid, get_setting(settings, name)}))
        for name, grid in get_sweep_grid(inspection.engine.spec).items()
    )


def measure_setting_effect(inspection: Inspection, settings: Settings, name: str) -> SettingEffect:
    """Vary the setting `name` over its grid, with the others held at `settings`."""
    grid = get_sweep_grid(inspection.engine.spec)[name]
    shares = []
    for value in grid[0], grid[-1]:
        steps = inspection.explain(replace_setting(settings, name, value)).steps
        scores = np.array([step.mixed_scores for step in steps])
        shares.append(scores / scores.sum(-1, keepdims=True).clip(min=1e-30))
    differences = shares[1] - shares[0]  # [step, word]
    return SettingEffect(
        curve=_compute_curve(inspection, settings, name, grid),
        score_shift=float(abs(differences).sum(-1).max() / 2),
        most_reduced_word=int(differences.max(0).argmax()),
    )


@guard_device_calls()
def _compute_curve(
    inspection: Inspection, settings: Settings, name: str, values: Sequence[float]
) -> SensitivityCurve:
    engine = inspection.engine
    logits = [
        engine.predict(inspection.features, replace_setting(settings, name, value)).logits
        for value in values
    ]
    by_label = map(tuple, torch.cat(logits).softmax(-1).T.tolist())
    probabilities = dict(zip(engine.spec.labels.names, by_label, strict=True))
    return SensitivityCurve(name, tuple(values), get_setting(settings, name), probabilities)
