"""Show the experiments' results with the published metrics."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dman.errors import InputError
from dman.paths import EXPERIMENTS_DIRECTORY


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "directory",
        type=Path,
        nargs="?",
        default=EXPERIMENTS_DIRECTORY / "results",
        metavar="DIR",
        help="the output directory of `dman reproduce` (default: the bundled results)",
    )
    parser.add_argument("--markdown", action="store_true", help="print the tables as Markdown")


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.experiments.results import ExperimentResults
    from dman.render.experiments import build_result_sections
    from dman.render.markdown import render_markdown_table
    from dman.render.terminal import print_tables

    if not args.directory.is_dir():
        raise InputError(
            f"There is no directory {args.directory}. Name the --output of `dman reproduce`.",
            code="directory_not_found",
            path=args.directory,
        )
    sections = build_result_sections(ExperimentResults.load(args.directory))
    grids = [grid for section in sections.values() for grid in section]
    if args.markdown:
        print(*map(render_markdown_table, grids), sep="\n\n")
    else:
        print_tables(*grids)
