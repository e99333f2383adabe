"""Latency of explaining one review at a time."""

import gc
from collections.abc import Sequence
from functools import partial
from statistics import fmean

import psutil
from captum.attr import IntegratedGradients

from dman.api import Analyzer
from dman.benchmark.baseline import Baseline
from dman.benchmark.timing import measure_median_time, time_call
from dman.benchmark.workloads import (
    AspectRow,
    generate_rows,
    load_long_reviews,
    load_short_reviews,
)
from dman.explain.integrated_gradients import EmbeddingPath, integrate_path
from dman.render.style import format_duration
from dman.render.text_table import TextTable

EXPLANATION_COUNT = 1_000


def measure_explanation_latency(analyzer: Analyzer, baselines: Sequence[Baseline]) -> TextTable:
    """Time one new review after a warm-up, with one aspect, which is all that Captum takes."""
    settings, model, rows = analyzer.settings(k=50, alpha=0.3), analyzer.engine.model, []
    explainers = [
        partial(_explain, analyzer),
        *(partial(_explain_with_captum, baseline) for baseline in baselines),
    ]
    for warm_up in explainers:
        warm_up(generate_rows(load_short_reviews(), 1)[0])
    for texts in (
        generate_rows(load_short_reviews()[5::20], 15, 1),
        generate_rows(load_long_reviews()[1::10], 3, 1),
    ):
        latency, *baseline_latencies = (
            measure_median_time(explain, texts) for explain in explainers
        )
        inspections = [analyzer.inspect(text, [(start, end)])[0] for text, start, end in texts]
        encoder_latency = measure_median_time(
            model.encode,
            [model.build_inputs([inspection.aspect_input.query]) for inspection in inspections],
        )
        slider_latency = measure_median_time(
            lambda inspection: inspection.explain(settings), inspections
        )
        comparisons = (
            f"{format_duration(duration)} ({duration / latency:.0f}×)"
            for duration in baseline_latencies
        )
        rows.append(
            (
                _describe_length(texts),
                format_duration(latency),
                *comparisons,
                format_duration(encoder_latency),
                format_duration(slider_latency),
            )
        )
    header = ("Text", "DMAN", "Captum on BERT", "At our precision", "Our encoder alone", "A slider")
    return TextTable("One explanation, warm", header, rows, "Medians over texts not seen before.")


def measure_input_ig(analyzer: Analyzer) -> TextTable:
    """Time the adaptive integration against Captum's 50 steps in float32, on the same path."""

    def build_paths(source: Analyzer) -> list[EmbeddingPath]:
        texts = generate_rows(load_short_reviews()[7::25], 12, 1)
        inspections = (source.inspect(text, [(start, end)])[0] for text, start, end in texts)
        return [EmbeddingPath(i, i.explain().prediction) for i in inspections]

    def run_captum_default(path: EmbeddingPath) -> float:
        attribute = IntegratedGradients(path).attribute
        return abs(
            attribute(path.input_embeddings, path.baseline, return_convergence_delta=True)[1].item()
        )

    exact = Analyzer.load(analyzer.checkpoint_directory, str(analyzer.engine.device), exact=True)
    rows, durations = [], []
    for name, source, method in (
        ("Captum's default", exact, run_captum_default),
        ("DMAN", analyzer, lambda path: integrate_path(path)[1]),
    ):
        errors: list[float] = []
        first, *rest = build_paths(source)
        method(first)
        durations.append(time_call(partial(errors.extend, map(method, rest))) / len(rest))
        speedup = f"{durations[0] / durations[-1]:.1f}×"
        rows.append((name, format_duration(durations[-1]), speedup, f"{fmean(errors):.3f}"))
    header = ("", "Time", "Speedup", "Convergence error")
    return TextTable("Input IG", header, rows, "Means over short reviews.")


def measure_growth(analyzer: Analyzer) -> TextTable:
    """Measure how latency grows with length, and memory with the number of explanations."""
    short, long = (
        measure_median_time(analyzer.explain, [e.text for e in load_long_reviews(n)[:5]])
        for n in (5, 50)
    )
    texts, sizes = generate_rows(load_short_reviews(), 2 * EXPLANATION_COUNT, 1), []
    for half in (texts[:EXPLANATION_COUNT], texts[EXPLANATION_COUNT:]):
        duration = measure_median_time(partial(_explain, analyzer), half)
        gc.collect()
        sizes.append(
            f"{psutil.Process().memory_info().rss / 1e9:.2f} GB, {format_duration(duration)} each"
        )
    rows = [
        ("A whole review, with all its aspects found", format_duration(short)),
        ("One ten times as long", f"{format_duration(long)} ({long / short:.1f}×)"),
        (f"After {EXPLANATION_COUNT:,} explanations", sizes[0]),
        (f"After {EXPLANATION_COUNT:,} more", sizes[1]),
    ]
    return TextTable("Growth", ("", "Measured"), rows)


def _explain(analyzer: Analyzer, row: AspectRow) -> None:
    analyzer.explain(row[0], [row[1:]])


def _explain_with_captum(baseline: Baseline, row: AspectRow) -> None:
    baseline.explain(row[0], row[0][slice(*row[1:])])


def _describe_length(rows: Sequence[AspectRow]) -> str:
    return f"{fmean(len(text.split()) for text, *_ in rows):.0f} words"
