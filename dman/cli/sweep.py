"""Vary K, α and τ on a file, and list the examples whose prediction changes."""

import json
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from dman.atomic_io import check_output_is_not_input
from dman.cli import dataset_options, options
from dman.schemas.evaluation import COMPREHENSIVENESS_SAMPLE_SIZE
from dman.serialization import to_json_object


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    dataset_options.add_analysis_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print every point and flip as JSON")
    parser.add_argument(
        "--figures", type=Path, metavar="DIR", help="write the charts to DIR, as SVG"
    )
    dataset_options.add_dataset_options(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.inference.preconditions import require_attribution_steps
    from dman.jobs.analysis_loading import is_saved_analysis
    from dman.jobs.label_checks import check_labels
    from dman.render import analysis_charts, analysis_tables
    from dman.render.terminal import print_tables

    require_attribution_steps(options.check_model_options(args))
    if args.figures:
        args.figures.mkdir(parents=True, exist_ok=True)
        for path in args.figures.glob("sweep-*.svg"):
            check_output_is_not_input(path, [args.file])
    dataset = dataset_options.DatasetArguments(args)
    if args.output or is_saved_analysis(args.file):
        analysis = dataset.load_analysis(partial(check_labels, required=False))
        with dataset.start_evaluation_job(analysis, "sweeping") as job:
            analysis.store_sweep(job.sweep(COMPREHENSIVENESS_SAMPLE_SIZE))
        assert analysis.sweep
        sweep, correction_count = analysis.sweep, analysis.correction_count
        dataset.save_outputs(analysis)
    else:  # no analysis is needed, so one pass suffices
        table = dataset.open_table()
        check_labels(table, required=False)
        with dataset.start_job(table, "sweeping") as job:
            sweep, correction_count = job.sweep(COMPREHENSIVENESS_SAMPLE_SIZE), 0
    if args.figures:
        for setting, chart in analysis_charts.plot_sweeps(sweep).items():
            chart.save(args.figures / f"sweep-{setting}.svg")
    if args.json:
        print(json.dumps(to_json_object(sweep) | {"correction_count": correction_count}))
    else:
        for note in analysis_tables.format_correction_notes(correction_count):
            print(note)
        print_tables(
            analysis_tables.build_sweep_table(sweep),
            analysis_tables.build_prediction_change_table(sweep, slice(20)),
        )
