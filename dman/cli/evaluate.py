"""Run error analysis on a labelled file or, with no file, evaluate on the public datasets."""

import json
from argparse import ArgumentParser, Namespace

from dman.cli import dataset_options, options
from dman.errors import InputError
from dman.schemas.leaderboard import LEADERBOARD_SAMPLE_SIZE
from dman.serialization import to_json_object


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    dataset_options.add_analysis_arguments(parser, is_file_required=False)
    parser.add_argument(
        "--compare", action="store_true", help="also evaluate the explanation methods (slower)"
    )
    parser.add_argument(
        "--leaderboard-size",
        type=int,
        default=LEADERBOARD_SAMPLE_SIZE,
        metavar="N",
        help="with FILE and --compare: rank every method, LIME and SHAP too, on N sampled aspects; "
        "0 skips that (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")
    options.add_data_option(parser)
    parser.add_argument(
        "--split",
        choices=("test", "validation", "sample"),
        default="test",
        help="with no file: the split to evaluate; sample is the bundled sample, by domain",
    )
    parser.add_argument(
        "--arts", action="store_true", help="also measure robustness on the ARTS test sets"
    )
    parser.add_argument(
        "--occlusion",
        type=int,
        default=0,
        metavar="N",
        help="with no file: compare the methods with occlusion, on N aspects of each dataset",
    )
    dataset_options.add_dataset_options(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    for option, value in (
        ("--occlusion", args.occlusion),
        ("--leaderboard-size", args.leaderboard_size),
    ):
        if value < 0:
            raise InputError(
                f"{option} must be at least 0, got {value}.", code="invalid_argument", option=option
            )
    if args.file:
        _evaluate_file(args)
    else:
        _evaluate_public_datasets(args)


def _evaluate_file(args: Namespace) -> None:
    from dman.data.cell_values import to_json
    from dman.data.table import Table
    from dman.export.analysis_export import build_metrics_json
    from dman.jobs.label_checks import check_labels
    from dman.render import analysis_tables as tables
    from dman.render.leaderboard import build_leaderboard_tables
    from dman.render.style import replace_unprintable
    from dman.render.terminal import print_tables

    if args.occlusion:
        raise InputError(
            "--occlusion applies to the public datasets. Omit it or FILE.",
            code="invalid_argument",
            option="--occlusion",
        )

    def check_table(table: Table) -> None:
        check_labels(table, not args.compare, options.check_model_options(args).is_whole_text)

    dataset = dataset_options.DatasetArguments(args)
    analysis = dataset.load_analysis(check_table)
    if args.compare:
        with dataset.start_evaluation_job(analysis, "masking") as job:
            analysis.comparison = job.compare_methods()
    if args.compare and args.leaderboard_size:
        with dataset.start_evaluation_job(analysis, "ranking", args.leaderboard_size) as job:
            analysis.leaderboard = job.rank_methods()
    metrics = analysis.metrics if analysis.has_metrics or not args.compare else None
    dataset.save_outputs(analysis)
    if args.json:
        print(
            to_json(
                build_metrics_json(analysis, args.report_column)
                | {"correction_count": analysis.correction_count}
            )
        )
        return
    print(*tables.format_summary_lines(analysis), sep="\n")
    if metrics:
        print(tables.format_metrics_summary(metrics, analysis.provenance.unit))
        print(f"Expected calibration error: {100 * analysis.calibration.error:.1f} points.")
        print_tables(tables.build_class_table(metrics), tables.build_confusion_table(metrics))
        print_tables(
            tables.build_slice_table(analysis, args.report_column),
            tables.build_error_word_table(analysis),
        )
    if analysis.comparison:
        print_tables(tables.build_method_table(analysis.comparison, analysis.provenance.unit))
    if analysis.leaderboard:
        print_tables(*build_leaderboard_tables(analysis.leaderboard, analysis.provenance.unit))
        print(f"\n{replace_unprintable(analysis.leaderboard.summary)}")


def _evaluate_public_datasets(args: Namespace) -> None:
    from dman.checkpoint.manifest import read_manifest
    from dman.checkpoint.registry import resolve_checkpoint
    from dman.evaluation.evaluation_data import load_evaluation_data

    if args.output:
        raise InputError(
            "--output needs a FILE. For the public datasets, use --json.",
            code="invalid_argument",
            option="--output",
        )
    if options.check_model_options(args).kind:
        raise InputError(
            "The training datasets of a Hugging Face classifier are unknown. Specify a FILE.",
            code="invalid_argument",
            option="FILE",
        )
    datasets = read_manifest(resolve_checkpoint(args.model)).training.datasets
    examples, arts_paths = load_evaluation_data(datasets, args.split, args.data, args.arts)
    analyzer = options.load_analyzer(args)

    from dman.evaluation.checkpoint_tables import build_checkpoint_tables
    from dman.evaluation.evaluate_checkpoint import evaluate_checkpoint
    from dman.render.terminal import print_tables

    metrics = evaluate_checkpoint(
        analyzer, examples, arts_paths, args.compare, args.occlusion, **options.get_settings(args)
    )
    if args.json:
        print(json.dumps({"split": args.split, **to_json_object(metrics)}))
    else:
        print_tables(*build_checkpoint_tables(metrics))
