"""Parses the command line, and prints each expected failure as one line on stderr."""

import gc
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from io import TextIOWrapper

from dman.cli import (
    app,
    bench,
    compare,
    data,
    evaluate,
    explain,
    fetch,
    findings,
    models,
    predict,
    reproduce,
    results,
    sweep,
    train,
)
from dman.cli.error_hints import format_error
from dman.cli.options import merge_option_values
from dman.errors import DmanError
from dman.version import __version__

COMMANDS = (
    *(app, explain, predict, evaluate, findings, sweep, compare, train, models),
    *(reproduce, results, bench, fetch, data),
)


def build_parser() -> ArgumentParser:
    """Build the argument parser, with one subparser for each of `COMMANDS`."""
    parser = ArgumentParser(
        "dman", description="Explain the predictions of aspect-based sentiment analysis models."
    )
    parser.add_argument("--version", action="version", version=f"DMAN {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run_command=module.run_command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command.

    Args:
        argv: The arguments, or None for `sys.argv[1:]`.

    Returns:
        The exit status: 0 on success, 1 on an error and 130 on an interrupt.
    """
    if isinstance(sys.stdout, TextIOWrapper):  # print "?" where the encoding lacks α or ▲
        sys.stdout.reconfigure(errors="replace")
    args = build_parser().parse_args(merge_option_values(sys.argv[1:] if argv is None else argv))
    gc.set_threshold(50_000)  # at the default, GC takes a sixth of torch's import time
    try:
        args.run_command(args)
    except DmanError as error:
        print(f"dman: {format_error(error)}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        return 1
    except OSError as error:
        location = f"{error.filename}: " if error.filename else ""
        print(
            f"dman: {location}{error.strerror or error}. Check the path and the disk.",
            file=sys.stderr,
        )
        return 1
    except MemoryError:
        location = f" on {args.file}" if getattr(args, "file", None) else ""
        print(f"dman: out of memory{location}. Split it, or close other programs.", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, EOFError):  # Ctrl-C, or Ctrl-D at a prompt
        print("dman: stopped.", file=sys.stderr)
        return 130
    return 0
