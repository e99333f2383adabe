"""Compare two models on a file: their disagreements and the difference in accuracy."""

from argparse import ArgumentParser, Namespace
from functools import partial

from dman.cli import dataset_options, options
from dman.serialization import to_json_object


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    dataset_options.add_analysis_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print every disagreement as JSON")
    dataset_options.add_dataset_options(parser)
    options.add_against_options(parser, is_required=True)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.jobs.analysis_loading import is_saved_analysis
    from dman.jobs.label_checks import check_labels
    from dman.schemas.model_spec import check_comparable

    if not is_saved_analysis(args.file):
        check_comparable(options.check_model_options(args), options.read_second_spec(args))
    dataset = dataset_options.DatasetArguments(args)
    analysis = dataset.load_analysis(partial(check_labels, required=False))

    from dman.data.cell_values import to_json
    from dman.render import analysis_tables, model_comparison
    from dman.render.terminal import print_tables

    second_model = options.load_second_analyzer(args)
    with dataset_options.show_progress("comparing", len(analysis.scored)) as update_progress:
        comparison = second_model.compare_with_analysis(analysis, update_progress)
    dataset.save_outputs(analysis)
    if args.json:
        frame = comparison.disagreements
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
        fields = {"disagreements": records, "correction_count": analysis.correction_count}
        print(to_json(to_json_object(comparison) | fields))
    else:
        print(*analysis_tables.format_summary_lines(analysis), sep="\n")
        print_tables(
            model_comparison.build_accuracy_table(comparison),
            model_comparison.build_disagreement_table(comparison, slice(20)),
        )
