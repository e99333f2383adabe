"""Start the web app. It listens on the loopback address unless --host is given."""

import json
import os
import re
import secrets
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

from dman.cli import options
from dman.errors import InputError
from dman.paths import APP_OPTIONS_ENV_VAR, HOME_ENV_VAR

WILDCARD_ADDRESSES = ("0.0.0.0", "::")
TOKEN_ENV_VAR = "DMAN_TOKEN"
_TOKEN_PATTERN = re.compile(r"[\w-]{16,}", re.ASCII)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument(
        "--port", type=int, metavar="N", help="default: 8501, or the next free port"
    )
    options.add_model_options(parser)
    options.add_classifier_options(parser)
    options.add_settings_options(parser)
    group = parser.add_argument_group("sharing")
    group.add_argument(
        "--host",
        metavar="ADDRESS",
        help=f"listen on this address, and require a token (${TOKEN_ENV_VAR}, or random)",
    )
    group.add_argument(
        "--host-name",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name at which users reach the app (default: the address); repeatable",
    )
    group.add_argument(
        "--no-token",
        action="store_true",
        help="admit everyone, for use behind a proxy that authenticates",
    )


def run_command(args: Namespace) -> None:
    """Run the command with the parsed `args`."""
    from dman.checkpoint.registry import resolve_checkpoint

    config, token = _build_streamlit_config(args), _get_token(args)
    spec = options.check_model_options(args)
    launch_options = {
        # A shared app has no registry of trained models, and a classifier's Hub ID is its name.
        "model": args.model if spec.kind else str(resolve_checkpoint(args.model).resolve()),
        "kind": args.kind,
        "label_names": args.label_names,
        "device": args.device,
        "settings": options.get_settings(args),
        "shared": bool(args.host),
    }
    os.environ[APP_OPTIONS_ENV_VAR] = json.dumps(launch_options)
    with ExitStack() as stack:
        if args.host:  # users can neither list the owner's models nor add to them
            os.environ[HOME_ENV_VAR] = stack.enter_context(TemporaryDirectory(prefix="dman-"))
        from dman.ui.model_cache import preload  # it reads APP_OPTIONS
        from dman.ui.server import run_server

        preload()
        run_server(config, token, stack.close)


def _get_token(args: Namespace) -> str | None:
    """Return the access token of a shared app: that of the environment, or a random one."""
    if not args.host or args.no_token:
        return None
    token = os.environ.get(TOKEN_ENV_VAR) or secrets.token_hex(24)
    if not _TOKEN_PATTERN.fullmatch(token):
        raise InputError(
            f"{TOKEN_ENV_VAR} must have at least 16 characters, each a letter, a digit, - or _.",
            code="invalid_argument",
            option=TOKEN_ENV_VAR,
        )
    return token


def _build_streamlit_config(args: Namespace) -> dict[str, Any]:
    """Return the Streamlit options that override `.streamlit/config.toml`."""
    if args.port is not None and not 1 <= args.port <= 65535:
        raise InputError(
            f"--port must be from 1 to 65535, not {args.port}.",
            code="invalid_argument",
            option="--port",
        )
    config = {"server.port": args.port} if args.port else {}
    if not args.host:
        if args.host_name:
            raise InputError(
                "--host-name needs --host. Behind a proxy, use --host 127.0.0.1.",
                code="invalid_argument",
                option="--host-name",
            )
        return config
    if args.host in WILDCARD_ADDRESSES and not args.host_name:
        raise InputError(
            f"--host {args.host} listens on every address. "
            "Add --host-name with the name or address at which users reach the app.",
            code="invalid_argument",
            option="--host",
        )
    host_names = args.host_name or [args.host]
    return config | {
        "server.address": args.host,
        "server.allowedHosts": host_names,
        "browser.serverAddress": host_names[0],
        "server.headless": True,
    }
