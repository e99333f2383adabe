"""Train and test experiments from their configs. The same command resumes an interrupted run."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dman.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "experiments", nargs="+", metavar="EXPERIMENT", help="a name, a .toml file, or all"
    )
    parser.add_argument("--dataset", action="append", help="run only on this dataset; repeatable")
    parser.add_argument(
        "--output", type=Path, default=Path("results"), metavar="DIR", help="default: results"
    )
    parser.add_argument(
        "--work",
        type=Path,
        default=Path("runs"),
        metavar="DIR",
        help="for checkpoints (default: runs)",
    )
    options.add_data_option(parser)
    options.add_device_option(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.evaluation.experiment_loop import run_experiments
    from dman.experiments.results import get_result_path

    for experiment, result in run_experiments(
        args.experiments,
        args.dataset or (),
        data_directory=args.data,
        work_directory=args.work,
        output_directory=args.output,
        device=args.device,
        on_start=lambda experiment, dataset: print(f"{experiment.title}, on {dataset}", flush=True),
    ):
        summary = f"Accuracy {result.metrics.accuracy}, macro-F1 {result.metrics.macro_f1}"
        if published := experiment.published.get(result.dataset):
            summary += f"; published: {published[0]} and {published[1]}"
        print(f"{summary}. Wrote {get_result_path(args.output, experiment.name, result.dataset)}.")
