"""Explain one review: each aspect's sentiment, with attention and step attributions."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dman.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("text", metavar="TEXT", help="the review")
    parser.add_argument(
        "--aspect",
        action="append",
        metavar="A",
        help="a term of the text, or a category; repeatable (default: extracted)",
    )
    parser.add_argument("--json", action="store_true", help="print a list of records")
    parser.add_argument(
        "--checks", action="store_true", help="also run the deletion test and Captum's methods"
    )
    parser.add_argument(
        "--label", help="the label that Captum's methods explain (default: the prediction)"
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="write a .json or an .html file")
    options.add_overwrite_option(parser)
    parser.add_argument("--figures", type=Path, metavar="DIR", help="write every figure to DIR")
    parser.add_argument(
        "--format", choices=("svg", "png"), default="svg", help="figure file format"
    )
    options.add_model_options(parser)
    options.add_classifier_options(parser)
    options.add_against_options(parser, is_required=False)
    options.add_settings_options(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.atomic_io import check_output_is_not_input, check_writable
    from dman.checkpoint.manifest import CONFIG_FILE
    from dman.checkpoint.registry import resolve_checkpoint
    from dman.export.overwrite_protection import check_overwrite
    from dman.render import terminal
    from dman.text.validation import validate_text

    validate_text(args.text)
    if args.label is not None:
        options.check_model_options(args).labels.get_index(args.label)
    if args.save:
        check_writable(args.save)
        models = filter(None, (args.model, args.against))
        check_output_is_not_input(
            args.save, (resolve_checkpoint(model) / CONFIG_FILE for model in models)
        )
        if not args.overwrite:
            check_overwrite(args.save)
    checks = args.checks or bool(args.label)
    analyzer = options.load_analyzer(args)
    report = analyzer.explain(
        args.text, args.aspect, checks=checks, label=args.label, **options.get_settings(args)
    )
    reports = [report]
    if args.against:
        reports.append(options.load_second_analyzer(args).answer(report))
    if args.save:
        report.save(args.save, overwrite=args.overwrite)
    if args.figures:
        args.figures.mkdir(parents=True, exist_ok=True)
        for name, figure in report.figures().items():
            figure.save(args.figures / f"{name}.{args.format}")
    if args.json:
        print(json.dumps([record for report in reports for record in report.records()]))
    else:
        terminal.print_report(*reports)
        if not all(report.explanations for report in reports):
            print("Name an aspect with --aspect.")
