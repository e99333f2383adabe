"""Each attribution method's time and quality, against Captum's default call on the same model."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import fmean

import torch
from captum.attr import FeatureAblation, InputXGradient, IntegratedGradients, KernelShap, Lime
from torch import Tensor

from dman.api import Analyzer
from dman.benchmark.timing import time_call
from dman.benchmark.workloads import generate_rows, load_short_reviews
from dman.explain.aopc import score_faithfulness
from dman.explain.captum_methods import attribute_words
from dman.explain.diagnostics import DiagnosticsRunner
from dman.explain.faithfulness import MIN_MARGIN
from dman.explain.inspection import Inspection
from dman.explain.integrated_gradients import EmbeddingPath
from dman.explain.masked_prediction import MaskedPredictor
from dman.explain.surrogates import WordMaskFunction, get_sample_count
from dman.render.style import format_duration, get_display_name
from dman.render.text_table import TextTable
from dman.schemas.diagnostics import CAPTUM_METHODS, Scores

TEXT_COUNT = 6
WARM_UP_TEXT = "Great food!"


def measure_method_speed(analyzer: Analyzer, text_count: int = TEXT_COUNT) -> TextTable:
    """Time each method both ways on `text_count` short reviews, and compare the scores' AOPC."""
    spec = analyzer.spec
    rows = generate_rows(load_short_reviews()[7::25], text_count, 1)
    warm_up, *inspections = (
        analyzer.inspect(text, spec.categories[:1] or (None if spec.is_whole_text else [span]))[0]
        for text, span in [(WARM_UP_TEXT, (6, 10)), *((row[0], row[1:]) for row in rows)]
    )
    _run_methods(warm_up)
    seconds, aopc = defaultdict(list), defaultdict(list)
    for inspection in inspections:
        scores, durations = _run_methods(inspection)
        quality = score_faithfulness(MaskedPredictor(inspection), spec.default_settings, scores)
        for name, duration in durations.items():
            seconds[name].append(duration)
            aopc[name].append(quality[name].aopc_comprehensiveness)
    table_rows = []
    for method in CAPTUM_METHODS:
        names = f"captum_{method}", method
        captum_seconds, own_seconds = (fmean(seconds[name]) for name in names)
        captum_aopc, own_aopc = (fmean(aopc[name]) for name in names)
        table_rows.append(
            (
                get_display_name(method),
                format_duration(captum_seconds),
                format_duration(own_seconds),
                f"{captum_seconds / own_seconds:.1f}×",
                f"{100 * captum_aopc:.1f}",
                f"{100 * own_aopc:.1f}",
                "yes" if own_aopc >= captum_aopc - MIN_MARGIN else "no",
            )
        )
    header = ("Method", "Captum", "DMAN", "Speedup", "Captum's AOPC", "DMAN's AOPC", "As good")
    note = (
        f"Means over {text_count} short reviews, at the same precision. Captum's LIME and SHAP get "
        "as many samples as DMAN's; every other argument is its default. As good means an AOPC "
        f"comprehensiveness at most {100 * MIN_MARGIN:.0f} points below Captum's."
    )
    return TextTable("Attribution methods", header, table_rows, note)


def _run_methods(inspection: Inspection) -> tuple[dict[str, Scores], dict[str, float]]:
    """Return the scores and the seconds of each method, and of its "captum_" counterpart."""
    explanation = inspection.explain()
    scores, seconds = {}, {}

    def run(name: str, compute_scores: Callable[[], Scores]) -> None:
        seconds[name] = time_call(lambda: scores.update({name: compute_scores()}))

    for method in CAPTUM_METHODS:
        runner = DiagnosticsRunner(inspection)
        run(method, partial(runner.compute_scores, method, explanation, explanation.prediction))
        run(f"captum_{method}", partial(_run_captum_default, method, inspection))
    return scores, seconds


def _run_captum_default(method: str, inspection: Inspection) -> Scores:
    explanation = inspection.explain()
    label, settings = explanation.prediction, explanation.settings
    if method in ("gradient_x_input", "input_ig"):
        path = EmbeddingPath(inspection, label)
        inputs = path.input_embeddings.clone().requires_grad_()
        if method == "input_ig":
            attributions = IntegratedGradients(path).attribute(inputs, path.baseline)
        else:
            attributions = InputXGradient(path).attribute(inputs)
        return path.sum_by_word(attributions[0].sum(-1))

    def attribute(function: WordMaskFunction, word_count: int) -> Tensor:
        inputs = torch.ones(1, word_count)
        if method == "occlusion":
            return FeatureAblation(function).attribute(inputs)
        torch.manual_seed(0)
        explainer = Lime(function) if method == "lime" else KernelShap(function)
        return explainer.attribute(inputs, n_samples=get_sample_count(word_count))

    words = range(len(inspection.passage)) if method == "occlusion" else None
    return attribute_words(attribute, MaskedPredictor(inspection), label, settings, words)
