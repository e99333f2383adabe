"""Summarize the sentiment of each aspect in a file. It needs no labels and no aspects."""

from argparse import ArgumentParser, Namespace

from dman.cli import dataset_options
from dman.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    dataset_options.add_analysis_arguments(parser)
    parser.add_argument("--order", choices=("mentions", "liked", "disliked"), default="mentions")
    parser.add_argument(
        "--top", type=int, default=20, metavar="N", help="number of aspects to list"
    )
    parser.add_argument("--of", metavar="ASPECT", help="with --by: split only this aspect group")
    parser.add_argument("--by", metavar="COLUMN", help="split by a column's values or dates")
    parser.add_argument(
        "--date-order",
        choices=("day", "month"),
        help="which comes first in a date such as 01/02/2026",
    )
    parser.add_argument(
        "--group",
        action="append",
        default=[],
        metavar="NAME=TERM,…",
        help="group terms; repeatable",
    )
    dataset_options.add_dataset_options(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from pandas import Series

    from dman.analysis.aspect_summary import bin_column, resolve_column_name
    from dman.analysis.prediction_frame import normalize_term
    from dman.data.cell_values import replace_surrogates, to_text
    from dman.data.table import Table
    from dman.render import analysis_tables as tables
    from dman.render.terminal import print_tables

    groups = [group.partition("=") for group in args.group]
    if not all(name and terms for name, _, terms in groups):
        raise InputError(
            "Write a group as --group room=suite,cabin.", code="invalid_argument", option="--group"
        )
    group_overrides = {
        normalize_term(term): normalize_term(name)
        for name, _, terms in groups
        for term in terms.split(",")
    }
    args.report_column += [args.by] if args.by else []
    day_first = None if args.date_order is None else args.date_order == "day"

    def check_split_column(table: Table) -> None:
        if args.by:
            name = resolve_column_name(args.by, table.other_columns, table.name)
            values = [replace_surrogates(to_text(row.columns[name])) for row in table.iter_rows()]
            bin_column(Series(values, name=name), day_first)

    dataset = dataset_options.DatasetArguments(args)
    analysis = dataset.load_analysis(check_split_column, group_overrides)
    dataset.save_outputs(analysis)
    print(
        *analysis.row_counts.format_lines(unit=analysis.provenance.unit),
        *tables.format_mention_notes(analysis),
        sep="\n",
    )
    print_tables(tables.build_summary_table(analysis.findings(args.order, args.top)))
    if args.by:
        print_tables(
            tables.build_column_count_table(
                args.by, analysis.count_by_column(args.by, args.of and args.of.lower(), day_first)
            )
        )
