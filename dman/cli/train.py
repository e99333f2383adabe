"""Fine-tune a model on a labelled file or, with no file, train one on the public datasets."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dman.cli import dataset_options, options
from dman.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.epilog = "The same command resumes an interrupted run."
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="a new directory (default: one in ~/.dman/models)",
    )
    parser.add_argument("--epochs", type=int, help="excluding DMAN's graph epoch")
    parser.add_argument(
        "--learning-rate", type=float, metavar="RATE", help="the peak rate (default: 0.0002)"
    )
    parser.add_argument(
        "--learn-extraction",
        action="store_true",
        help="also train aspect extraction; FILE must mark every aspect of its texts",
    )
    parser.add_argument("--seed", type=int)
    parser.add_argument("--steps", type=int, help="with no file: DMAN's attribution steps")
    parser.add_argument(
        "--start-from", metavar="MODEL", help="with no file: a checkpoint with the initial weights"
    )
    options.add_model_options(parser)
    options.add_data_option(parser)
    dataset_options.add_column_options(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.models.configs import MAX_STEPS

    for name in ("steps", "epochs"):
        if getattr(args, name) is not None and getattr(args, name) < 1:
            raise InputError(
                f"--{name} must be at least 1.", code="invalid_argument", option=f"--{name}"
            )
    if (args.steps or 0) > MAX_STEPS:
        raise InputError(
            f"--steps must be at most {MAX_STEPS}.", code="invalid_argument", option="--steps"
        )
    directory = _fine_tune(args) if args.file else _train_preset(args)
    print(f'Saved {directory}. Try it: dman explain --model {directory} "Great pizza."')


def _fine_tune(args: Namespace) -> Path:
    from dman.analysis.finetuning import FineTuningOptions
    from dman.inference.preconditions import require_fine_tuning
    from dman.jobs.label_checks import check_labels
    from dman.render.terminal import print_tables
    from dman.render.training_report import build_training_tables

    if args.steps:
        raise InputError(
            "Fine-tuning keeps the checkpoint's steps. Omit --steps.",
            code="invalid_argument",
            option="--steps",
        )
    if args.start_from:
        raise InputError(
            "Fine-tuning starts from --model. Omit --start-from.",
            code="invalid_argument",
            option="--start-from",
        )
    require_fine_tuning(options.check_model_options(args), args.learn_extraction)
    training = FineTuningOptions(args.epochs, args.learning_rate, args.learn_extraction, args.seed)
    dataset = dataset_options.DatasetArguments(args)
    table = dataset.open_table()
    check_labels(table, required=True)
    result = dataset.analyzer.train(table, args.output, **vars(training))
    print(*result.row_counts.format_lines("used"), sep="\n")
    print_tables(*build_training_tables(result))
    return result.folder


def _train_preset(args: Namespace) -> Path:
    from dman.training.preset_workflow import train_named_preset

    if args.learning_rate is not None or args.learn_extraction:
        option = "--learn-extraction" if args.learn_extraction else "--learning-rate"
        raise InputError(
            f"{option} applies to fine-tuning. Specify a FILE, or omit it.",
            code="invalid_argument",
            option=option,
        )
    return train_named_preset(
        args.model,
        args.data,
        args.output,
        device=args.device,
        epochs=args.epochs,
        seed=args.seed,
        step_count=args.steps,
        start_from=args.start_from,
    )
