"""The views of the Benchmarks page. Every figure comes from a metrics file or a results file.

A score appears once. The ablations and the sweeps have baselines of their own, so they are shown
as differences.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from markupsafe import Markup

from dman.datasets.registry import DATASETS
from dman.experiments.config import Experiment
from dman.experiments.results import ExperimentResults
from dman.render.chart import Chart
from dman.render.colors import get_method_color
from dman.render.experiments import plot_result_sweeps
from dman.render.references import DMAN_PAPER, GCN_PAPER, find_definitions, find_references
from dman.render.style import get_display_name
from dman.render.templating import render_template
from dman.render.text_table import TextTable
from dman.schemas.checkpoint_metrics import CheckpointMetrics
from dman.schemas.evaluation import Estimate

_INTERVAL_NOTE = "Percent, with 95% intervals."


@dataclass(frozen=True)
class BenchmarkView:
    """The content of one view: a summary paragraph, then tables or charts by key."""

    summary: str
    tables: Sequence[TextTable] = ()
    charts: Mapping[str, Chart] = field(default_factory=dict)

    def render_tables(self) -> str:
        """Render the summary and the tables that have rows. A header's term has a tooltip."""
        return render_template(
            "benchmark_tables",
            summary=self.summary,
            tables=[table for table in self.tables if table.rows],
            find_definitions=find_definitions,
        )

    def render_glossary(self) -> str:
        """Render the definitions and the references of what the view names."""
        parts = [self.summary, *(chart.y_title for chart in self.charts.values())]
        for table in self.tables:
            if table.rows:
                parts += [table.title, table.note, *table.header, *chain(*table.rows)]
        text = " ".join(parts)
        return render_template(
            "benchmark_glossary",
            definitions=find_definitions(text),
            references=find_references(text),
        )


def build_benchmark_views(
    checkpoints: Mapping[str, CheckpointMetrics], results: ExperimentResults
) -> dict[str, BenchmarkView]:
    """Build the page's views, by name.

    Args:
        checkpoints: The test metrics of the bundled checkpoints, by name.
        results: The runs of the papers' experiments.

    Returns:
        The views in display order.
    """
    views = {
        "Test metrics": _build_checkpoint_view(checkpoints),
        "Faithfulness": _build_faithfulness_view(checkpoints, results),
        "Reproduction": _build_reproduction_view(results),
        "Ablations": _build_ablation_view(results),
        "Sensitivity": _build_sensitivity_view(results),
        "Published baselines": _build_baseline_view(results),
    }
    return {name: view for name, view in views.items() if view.tables or view.charts}


def _build_checkpoint_view(checkpoints: Mapping[str, CheckpointMetrics]) -> BenchmarkView:
    tables = []
    for name, checkpoint in checkpoints.items():
        rows, implicit_rows, notes = [], [], [_INTERVAL_NOTE]
        for key, dataset in checkpoint.datasets.items():
            title, metrics = DATASETS[key].title, dataset.metrics
            estimates = map(_format_estimate, (metrics.accuracy, metrics.macro_f1))
            rows.append(
                (
                    title,
                    f"{metrics.count:,}",
                    *estimates,
                    *map(_format_fraction, (dataset.calibration_error, dataset.extraction_f1)),
                    _format_estimate(dataset.arts),
                )
            )
            if dataset.refused:
                notes.append(f"{dataset.refused:,} more aspects of {title} could not be scored.")
            if implicit := dataset.implicit:
                fractions = implicit.precision, implicit.recall, implicit.accuracy
                implicit_rows.append(
                    (title, f"{implicit.count:,}", *map(_format_fraction, fractions))
                )
        tables += [
            TextTable(
                f"Checkpoint “{name}”: explicit aspects",
                ("Test set", "Support", "Accuracy", "Macro-F1", "ECE", "Extraction F1", "ARTS"),
                rows,
                " ".join([*notes, "A dash marks a metric that was not measured."]),
            ),
            TextTable(
                f"Checkpoint “{name}”: implicit aspects",
                ("Test set", "Support", "Precision", "Recall", "Accuracy"),
                implicit_rows,
                "Percent. Accuracy is measured on the annotated aspects.",
            ),
        ]
    summary = (
        "How accurate is the default model? It is a variant of DMAN that was trained on "
        "several datasets together, so its scores are not comparable with a paper's. The "
        "Reproduction view has the runs that are."
    )
    return BenchmarkView(summary, tables)


def _build_faithfulness_view(
    checkpoints: Mapping[str, CheckpointMetrics], results: ExperimentResults
) -> BenchmarkView:
    tables, sentences = [], ["Does IG find the words that matter better than attention does?"]
    for name, checkpoint in checkpoints.items():
        if study := checkpoint.occlusion:
            margins = study.margins_over_attention
            verdicts = " and ".join(
                f"{get_display_name(method)} {_describe_margin(margin)} attention"
                for method, margin in margins.items()
                if method.startswith("step")
            )
            if verdicts:
                sentences.append(f"On the checkpoint “{name}”, {verdicts} in comprehensiveness.")
            rows = [
                (
                    get_display_name(method),
                    _format_bar(method, drop),
                    "–"
                    if method == "attention"
                    else _format_interval(margins[method].format_difference()),
                )
                for method, drop in study.drops.items()
            ]
            tables.append(
                TextTable(
                    f"Checkpoint “{name}”: faithfulness",
                    ("Method", "Comprehensiveness", "Difference from attention"),
                    rows,
                    f"Percentage points over {study.count:,} sampled test aspects, with 95% "
                    "intervals. The differences are paired. Attribution supervision toward "
                    "occlusion favors a step on this metric, because both mask words.",
                )
            )
        hits = {
            DATASETS[key].title: dataset.attributions.hit
            for key, dataset in checkpoint.datasets.items()
            if dataset.attributions and dataset.attributions.hit
        }
        tables.append(
            TextTable(
                f"Checkpoint “{name}”: plausibility (Hit@1)",
                ("Test set", *map(get_display_name, next(iter(hits.values()), ()))),
                [(title, *map(_format_fraction, hit.values())) for title, hit in hits.items()],
                "Percent. Attribution supervision toward opinion words raises Hit@1, so it is no "
                "evidence of faithfulness.",
            )
        )
    return BenchmarkView(" ".join(sentences), [*tables, _build_explanation_table(results)])


def _build_explanation_table(results: ExperimentResults) -> TextTable:
    rows = [
        (
            "" if index else f"{experiment.title} ({DATASETS[result.dataset].title})",
            get_display_name(method),
            _format_bar(method, metrics.probability_drop),
            _format_estimate(metrics.hit_at_1),
        )
        for experiment, result in results.iterate_completed()
        if result.comparison
        for index, (method, metrics) in enumerate(result.comparison.methods.items())
    ]
    note = (
        "Each run is a separate model, tested on a sample of aspects with annotated opinion words. "
        "The DMAN paper leaves open whether the attributed function F pools the aspect or the "
        "sentence, and whether IG is taken at a block's input or output; “the paper's form” uses "
        "the aspect and the input. “Recipe” is the app's variant, and “guidance” is attribution "
        "supervision."
    )
    header = ("Run", "Method", "Comprehensiveness", "Hit@1")
    return TextTable("Small runs on one dataset", header, rows, note)


def _build_reproduction_view(results: ExperimentResults) -> BenchmarkView:
    rows, shortfalls = [], []
    for key, dataset in DATASETS.items():
        for index, experiment in enumerate(_list_experiments(results, "papers", key)):
            result, published = results.results[experiment.name][key], ["–", "–"]
            if key in experiment.published:
                published = [f"{score:.2f}" for score in experiment.published[key]]
                shortfalls.append(100 * result.metrics.accuracy.high < experiment.published[key][0])
            rows.append(
                (
                    "" if index else dataset.title,
                    experiment.title,
                    _format_estimate(result.metrics.accuracy),
                    published[0],
                    _format_estimate(result.metrics.macro_f1),
                    published[1],
                    str(result.training["recipe"]["epochs"]),
                )
            )
    header = ("Test set", "Model", "Accuracy", "Published", "Macro-F1", "Published", "Epochs")
    note = (
        f"{_INTERVAL_NOTE} The published scores of DMAN are from {DMAN_PAPER.citation}, and those "
        f"of TBGCN and ACMAGCNN from {GCN_PAPER.citation}. BERT-SPC's are from the first paper "
        "where it has the test set, and otherwise from the second. The papers probably selected "
        "their epoch on the test set; ours are tested once, after the last epoch."
    )
    summary = (
        f"Do the papers' results reproduce? In {sum(shortfalls)} of {len(shortfalls)} runs, the "
        "published accuracy is above our 95% interval. That is no evidence against a paper, "
        "because our runs are far smaller: one seed and a few epochs of LoRA on the encoder's "
        "upper layers. Each is trained on its own dataset alone."
    )
    return BenchmarkView(summary, [TextTable("Our runs and the papers'", header, rows, note)])


def _build_ablation_view(results: ExperimentResults) -> BenchmarkView:
    rows, half_widths, changes = [], [], []
    for key, dataset in DATASETS.items():
        if not (experiments := _list_experiments(results, "ablations", key)):
            continue
        baseline, *variants = experiments  # the config of the whole model is sorted first
        base = results.results[baseline.name][key].metrics
        half_widths.append(
            f"±{50 * (base.accuracy.high - base.accuracy.low):.1f} points on {dataset.title}"
        )
        for index, variant in enumerate(variants):
            metrics = results.results[variant.name][key].metrics
            changes.append(100 * (metrics.accuracy.value - base.accuracy.value))
            published = ["–", "–"]
            if key in variant.published:
                pairs = zip(variant.published[key], baseline.published[key], strict=True)
                published = [_format_difference(value - whole) for value, whole in pairs]
            rows.append(
                (
                    "" if index else dataset.title,
                    variant.title,
                    _format_difference(changes[-1]),
                    published[0],
                    _format_difference(100 * (metrics.macro_f1.value - base.macro_f1.value)),
                    published[1],
                )
            )
    summary = (
        "Which parts of DMAN matter? No ablation changes accuracy by more than "
        f"{max(map(abs, changes), default=0):.1f} points, where the 95% interval is "
        f"{' and '.join(half_widths)}. Each variant trains a new head on a frozen encoder, and is "
        "compared with a whole model that was trained in the same way."
    )
    ablations = TextTable(
        "Difference from the whole model",
        ("Test set", "Variant", "Δ accuracy", "Published", "Δ macro-F1", "Published"),
        rows,
        "Percentage points; a negative value means that the variant is worse. The whole model has "
        "2 steps. H is the GCN's output, which the whole model sums over every word.",
    )
    graph_rows = [
        (
            DATASETS[result.dataset].title,
            _format_difference(100 * accuracy.gain.value),
            f"{accuracy.p_value:.2f}",
        )
        for experiment, result in results.iterate_completed()
        if experiment.study == "papers" and (accuracy := result.graph_ablation)
    ]
    graph = TextTable(
        "Effect of the GCN",
        ("Test set", "Δ accuracy", "p-value"),
        graph_rows,
        "The DMAN runs of the Reproduction view, minus their attention blocks' own predictions.",
    )
    return BenchmarkView(summary, [ablations, graph])


def _build_sensitivity_view(results: ExperimentResults) -> BenchmarkView:
    outcomes = " and ".join(
        f"{max(point.change_count for point in result.sweep):,} of {result.metrics.count:,} "
        f"predictions on {DATASETS[result.dataset].title}"
        for _, result in results.iterate_completed()
        if result.sweep
    )
    summary = (
        "Do K, α and τ change DMAN's accuracy? The runs of the Reproduction view are tested again "
        f"at each value, without retraining. A value changes at most {outcomes}. The "
        "dotted line marks the value that was used in training."
    )
    return BenchmarkView(summary, charts=plot_result_sweeps(results))


def _build_baseline_view(results: ExperimentResults) -> BenchmarkView:
    reproduced = {experiment.title for experiment in results.experiments}
    tables = [
        TextTable(
            quoted.title,
            ("Model", *quoted.datasets),
            [[cell or "–" for cell in row] for row in quoted.rows if row[0] not in reproduced],
        )
        for quoted in results.quoted_scores
    ]
    summary = (
        "What do other models score? These are the accuracy / macro-F1 percentages that the two "
        "papers list for earlier models, which they cite. None was reproduced here. The third "
        "table's aspects are categories."
    )
    return BenchmarkView(summary, tables)


def _list_experiments(results: ExperimentResults, study: str, dataset: str) -> list[Experiment]:
    return [
        experiment
        for experiment, result in results.iterate_completed()
        if experiment.study == study and result.dataset == dataset
    ]


def _describe_margin(margin: Estimate) -> str:
    return "beats" if margin.low > 0 else "loses to" if margin.high < 0 else "ties with"


def _format_fraction(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f}"


def _format_difference(points: float) -> str:
    return f"{points:+.1f}".replace("-", "−") if round(points, 1) else "0.0"


def _format_estimate(estimate: Estimate | None) -> str:
    return _format_interval(str(estimate)) if estimate else "–"


def _format_interval(text: str) -> str:
    """Mark up a formatted `Estimate`, so that its interval is smaller than its value."""
    return Markup("{} <small>{}</small>").format(*text.replace("-", "−").split(" ", 1))


def _format_bar(method: str, estimate: Estimate) -> str:
    bar = Markup('<i class="bar" style="width:{:.0f}px;background:{}"></i>')
    length = 320 * max(estimate.value, 0)
    return _format_estimate(estimate) + bar.format(length, get_method_color(method))
