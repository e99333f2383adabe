"""Download the public datasets, for training and for `dman reproduce`."""

import sys
from argparse import ArgumentParser, Namespace

from dman.cli import options
from dman.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("--accept-terms", action="store_true", help="skip the confirmation prompt")
    options.add_data_option(parser)


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.datasets.download import LICENSE_TERMS, download_file, list_public_files

    print(LICENSE_TERMS)
    is_accepted = args.accept_terms or (
        sys.stdin.isatty() and input("Download under these terms? [y/N] ").lower() in ("y", "yes")
    )
    if not is_accepted:
        raise InputError(
            "Nothing was downloaded. If you accept the terms, add --accept-terms.",
            code="terms_not_accepted",
        )
    files = list_public_files()
    for file in files:
        if download_file(file, args.data):
            print(f"Fetched {file.path}")
    print(f"All {len(files)} files are in {args.data}, and their checksums match.")
