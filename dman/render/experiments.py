"""Tables and charts of experiment results, with the published scores for comparison."""

from dman.datasets.registry import DATASETS
from dman.experiments.results import ExperimentResults
from dman.render.analysis_tables import DROP_DEFINITION
from dman.render.chart import Chart, Series
from dman.render.colors import get_series_color
from dman.render.style import get_display_name
from dman.render.text_table import TextTable

_SWEPT_SETTINGS = ("k", "alpha")


def build_result_sections(results: ExperimentResults) -> dict[str, list[TextTable]]:
    """Build every results table, by section title."""
    quoted_note = "Accuracy / macro-F1 as published in that paper. These were not reproduced."
    return {
        "Reproduced results": [
            _build_score_table(results, "papers", "Accuracy and macro-F1 by dataset"),
            _build_training_table(results),
        ],
        "Ablations": [
            _build_score_table(results, "ablations", "DMAN ablations"),
            _build_graph_table(results),
            _build_sweep_table(results),
        ],
        "Attention against IG": [_build_explanation_table(results)],
        "Other baselines": [
            TextTable(quoted.title, ("Model", *quoted.datasets), quoted.rows, quoted_note)
            for quoted in results.quoted_scores
        ],
    }


def plot_result_sweeps(results: ExperimentResults) -> dict[str, Chart]:
    """Plot the change in accuracy against each setting, with one series for each dataset."""
    swept = [result for _, result in results.iterate_completed() if result.sweep]
    charts = {}
    for setting in dict.fromkeys(point.setting for result in swept for point in result.sweep):
        series = []
        for index, result in enumerate(swept):
            baseline = min(result.sweep, key=lambda point: point.change_count).accuracy or 0
            points = [point for point in result.sweep if point.setting == setting]
            changes = [100 * ((point.accuracy or 0) - baseline) for point in points]
            series.append(Series(DATASETS[result.dataset].title, changes, get_series_color(index)))
        limit = 1 + max(abs(change) for curve in series for change in curve.y)
        name, trained_value = get_display_name(setting), swept[0].model["settings"][setting]
        charts[f"sweep-{setting}"] = Chart(
            f"Effect of {name}",
            name,
            "change in accuracy (points)",
            [point.value for point in points],
            series,
            y_range=(-limit, limit),
            log_x=setting == "tau",
            reference_x=trained_value[0] if setting == "tau" else trained_value,
            height=300,
        )
    return charts


def _build_score_table(results: ExperimentResults, study: str, title: str) -> TextTable:
    rows = []
    for dataset in DATASETS:
        for experiment in results.experiments:
            if experiment.study != study or dataset not in experiment.datasets:
                continue
            measured = "not run", ""
            if result := results.results[experiment.name].get(dataset):
                measured = str(result.metrics.accuracy), str(result.metrics.macro_f1)
            published = experiment.published.get(dataset)
            published_text = "{:.2f} / {:.2f}".format(*published) if published else ""
            rows.append((DATASETS[dataset].title, experiment.title, *measured, published_text))
    header = ("Test set", "Model", "Accuracy", "Macro-F1", "Published")
    return TextTable(title, header, rows, "Percent, with 95% intervals over the test examples.")


def _build_training_table(results: ExperimentResults) -> TextTable:
    rows = []
    for experiment in results.experiments:
        if experiment.study != "papers":
            continue
        completed = results.results[experiment.name].values()
        configs = {result.dataset: result.training["recipe"] for result in completed}
        epochs = [f"{DATASETS[name].title} {config['epochs']}" for name, config in configs.items()]
        frozen_layers = sorted({str(config["frozen_layers"]) for config in configs.values()})
        seeds = sorted({str(config["seed"]) for config in configs.values()})
        hardware = sorted({result.hardware for result in completed})
        rows.append((experiment.title, *map(", ".join, (epochs, frozen_layers, seeds, hardware))))
    return TextTable(
        "Training setup", ("Model", "Epochs", "Frozen layers", "Seed", "Hardware"), rows
    )


def _build_graph_table(results: ExperimentResults) -> TextTable:
    rows = [
        (
            DATASETS[result.dataset].title,
            experiment.title,
            f"{100 * accuracy.first.value:.1f}",
            f"{100 * accuracy.second.value:.1f}",
            f"{accuracy.p_value:.2f}",
        )
        for experiment, result in results.iterate_completed()
        if (accuracy := result.graph_ablation)
        and experiment.study != "ablations"
        and not experiment.encoder_from
    ]
    header = ("Test set", "Model", "Attribution module alone", "With the graph", "p")
    note = "Accuracy in percent. p is from McNemar's exact test."
    return TextTable("Effect of the graph module", header, rows, note)


def _build_sweep_table(results: ExperimentResults) -> TextTable:
    rows = []
    for _, result in results.iterate_completed():
        for setting in _SWEPT_SETTINGS if result.sweep else ():
            accuracies = ", ".join(
                f"{point.value:g}: {100 * (point.accuracy or 0):.1f}"
                for point in result.sweep
                if point.setting == setting
            )
            rows.append((DATASETS[result.dataset].title, get_display_name(setting), accuracies))
    header = ("Test set", "Setting", "Accuracy at each value")
    note = "The trained model is evaluated at each value without retraining."
    return TextTable("Sensitivity to K and α", header, rows, note)


def _build_explanation_table(results: ExperimentResults) -> TextTable:
    rows = []
    for experiment, result in results.iterate_completed():
        if not result.comparison:
            continue
        accuracy = f"accuracy {100 * result.metrics.accuracy.value:.1f}"
        model_name = f"{experiment.title} ({DATASETS[result.dataset].title}, {accuracy})"
        last_validation = result.training["validation"][-1]
        for index, (method, metrics) in enumerate(result.comparison.methods.items()):
            rows.append(
                (
                    model_name if index == 0 else "",
                    get_display_name(method),
                    str(metrics.hit_at_1 or ""),
                    str(metrics.probability_drop),
                    str(last_validation.get(method.replace("step", "hit"), "")),
                )
            )
    note = (
        "Measured on a seeded sample of test aspects with annotated opinion words. Hit@1 "
        "(plausibility) is how often the top word is an opinion word. Drop (faithfulness) is "
        f"{DROP_DEFINITION}."
    )
    header = ("Model", "Method", "Hit@1", "Drop", "Hit@1 on validation")
    return TextTable("Plausibility and faithfulness", header, rows, note)
