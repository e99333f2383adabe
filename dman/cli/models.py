"""List the available models, with the architecture and aspect type of each."""

from argparse import ArgumentParser, Namespace

from dman.errors import ModelError


def add_arguments(parser: ArgumentParser) -> None:
    """Add nothing: the command has no arguments."""


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.checkpoint.manifest import read_manifest
    from dman.checkpoint.registry import list_checkpoints

    for name, directory in list_checkpoints().items():
        try:
            config = read_manifest(directory).model
        except ModelError as error:
            print(f"{name}: {error}")
            continue
        aspect_type = "categories" if config.categories else "terms"
        step_count = config.spec.step_count
        steps = f", with {step_count} attribution steps" if step_count else ""
        architecture = config.architecture.upper()
        print(f"{name}: {architecture} on {config.encoder.name}, for {aspect_type}{steps}")
        print(f"  {directory}")
        if config.categories:
            print(f"  {', '.join(config.categories)}")
