"""Measure latency and throughput against BERT and Captum baselines, in one run."""

from argparse import ArgumentParser, Namespace

from dman.cli import options

BENCHMARK_NAMES = ("explain", "file", "input-ig", "methods", "growth", "app", "scale")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "--only",
        action="append",
        choices=BENCHMARK_NAMES,
        help="run this benchmark; repeatable (default: all but scale)",
    )
    parser.add_argument(
        "--rows", type=int, default=100_000, help="row count of the scale benchmark's file"
    )
    options.add_model_options(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.inference.preconditions import require_attribution_steps

    spec, parts = options.check_model_options(args), args.only or BENCHMARK_NAMES[:-1]
    if {*parts} != {"methods"}:
        require_attribution_steps(spec)
    analyzer = options.load_analyzer(args)

    from dman.benchmark.runner import run_benchmark
    from dman.render.terminal import print_tables

    for grid in run_benchmark(analyzer, args.model, parts, args.rows):
        print_tables(grid)
