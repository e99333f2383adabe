"""Download the pretrained encoders and the parser, for offline use."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "--model", default="dman", metavar="NAME|DIR|ID", help="a model, or all (default: dman)"
    )


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.checkpoint.registry import DEFAULT_MODEL, list_checkpoints, read_model_config
    from dman.paths import get_pretrained_directory
    from dman.pretrained import PARSER, get_encoder_directory, get_parser_directory

    # The default model extracts aspect terms for the models that cannot.
    names = [*list_checkpoints()] if args.model == "all" else [DEFAULT_MODEL, args.model]
    configs = [*map(read_model_config, names)]  # this downloads a Hugging Face classifier
    encoders = dict.fromkeys(config.encoder for config in configs)
    get_parser_directory()
    for config in configs:
        if not config.spec.kind:
            get_encoder_directory(config.encoder)
    location = (
        f"in {get_pretrained_directory()}" if get_pretrained_directory() else "on this machine"
    )
    print(f"{', '.join(encoder.name for encoder in encoders)} and {PARSER} are {location}.")
