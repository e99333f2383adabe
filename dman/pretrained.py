"""Pretrained models: each is pinned, downloaded once, and then read from disk."""

import asyncio
import hashlib
import importlib.util
import sys
import tempfile
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from huggingface_hub import cached_assets_path, constants, hf_hub_download, try_to_load_from_cache

from dman.errors import ModelError
from dman.network import format_connection_hint
from dman.paths import PRETRAINED_ENV_VAR, get_pretrained_directory

if TYPE_CHECKING:
    from dman.schemas.encoders import EncoderSpec

ENCODER_FILES = ("config.json", "tokenizer.json", "model.safetensors")
PARSER = "en_core_web_sm"
PARSER_VERSION = "3.8.0"
PARSER_CHANNEL = "conda-forge"
PARSER_TIMEOUTS_SECONDS = (30, 90, 180)  # one for each download attempt
PARSER_SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"


def compute_sha256(path: Path) -> str:
    """Return a file's SHA-256 digest, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_encoder_directory(encoder: "EncoderSpec") -> Path:
    """Return the directory of an encoder's files, downloading any that are missing.

    Raises:
        ModelError: A download failed, or the weights do not have the pinned checksum.
    """
    if Path(encoder.name).is_dir():
        weights = Path(encoder.name, ENCODER_FILES[-1])
    else:
        *_, weights = (_get_encoder_file(encoder, name) for name in ENCODER_FILES)
    if (
        not weights.is_file()
        or _get_checksum(weights, weights.stat().st_mtime_ns) != encoder.sha256
    ):
        raise build_corrupt_download_error(weights.resolve(), "its checksum is wrong")
    return weights.parent


def get_parser_directory() -> Path:
    """Return spaCy's English pipeline: in `DMAN_PRETRAINED`, else installed, else cached.

    Raises:
        ModelError: It is missing, and the download failed.
    """
    pipeline, root = f"{PARSER}-{PARSER_VERSION}", get_pretrained_directory()
    installed = None if root else importlib.util.find_spec(PARSER)
    if installed and installed.origin and Path(installed.origin).with_name(pipeline).is_dir():
        return Path(installed.origin).with_name(pipeline)
    directory = (root or cached_assets_path("dman", "spacy")) / pipeline
    if not directory.is_dir():
        _download_parser(directory)
    return directory


def build_corrupt_download_error(path: Path, cause: object) -> ModelError:
    """Return the error for a downloaded file that cannot be used."""
    return ModelError(
        f"{path} is damaged or half downloaded ({cause}). "
        "Delete it and try again, so that it is downloaded again.",
        code="corrupt_download",
        path=path,
    )


@cache
def _get_checksum(path: Path, modification_time: int) -> str:
    """Cache the checksum: an encoder has 500 MB, and several models share it."""
    return compute_sha256(path)


def _get_encoder_file(encoder: "EncoderSpec", name: str) -> Path:
    root = get_pretrained_directory()
    directory = root / encoder.name.rpartition("/")[2] if root else None
    cached = (
        directory / name
        if directory
        else try_to_load_from_cache(encoder.name, name, revision=encoder.revision)
    )
    if isinstance(cached, str | Path) and Path(cached).is_file():
        return Path(cached)
    try:
        return Path(
            hf_hub_download(encoder.name, name, revision=encoder.revision, local_dir=directory)
        )
    except Exception as error:  # the hub raises its own, its HTTP client's and the OS's errors
        raise _build_download_error(
            f"{name} of {encoder.name}", "huggingface.co", constants.ENDPOINT, error
        ) from error


def _download_parser(directory: Path) -> None:
    """Download spaCy's pipeline to `directory`, with one attempt for each timeout."""
    from rattler import Channel

    name, last_error = directory.name, None
    for timeout in () if constants.is_offline_mode() else PARSER_TIMEOUTS_SECONDS:
        directory.parent.mkdir(parents=True, exist_ok=True)
        retry_note = f" again, after {type(last_error).__name__}" if last_error else ""
        print(f"Fetching {name} (12 MB) from conda-forge{retry_note}…", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=directory.parent, ignore_cleanup_errors=True) as root:
            package = Path(root, "package")
            try:
                _run_coroutine(asyncio.wait_for(_extract_parser_package(package), timeout))
            except Exception as error:  # rattler's errors share no base class
                last_error = error
                continue
            if not directory.is_dir():  # another process may have finished first
                (package / "site-packages" / PARSER / name).rename(directory)
            return
    url = Channel(PARSER_CHANNEL).base_url
    raise _build_download_error(name, "conda-forge", url, last_error) from last_error


def _run_coroutine(coroutine: Coroutine[None, None, None]) -> None:
    """Run `coroutine` in a thread, as a notebook's already runs a loop. Ctrl-C cancels it."""
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as executor:
        task = loop.create_task(coroutine)
        try:
            executor.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)


async def _extract_parser_package(directory: Path) -> None:
    from rattler import Client, Gateway, package_streaming

    spec = f"spacy-model-{PARSER} =={PARSER_VERSION}"
    gateway = Gateway(cache_dir=directory.with_name("index"), client=Client())
    results = await gateway.query([PARSER_CHANNEL], ["noarch"], [spec], recursive=False)
    digest = bytes.fromhex(PARSER_SHA256)
    [url, *_] = [record.url for records in results for record in records if record.sha256 == digest]
    await package_streaming.download_and_extract(Client(), url, directory, digest)


def _build_download_error(name: str, source: str, url: str, error: Exception | None) -> ModelError:
    location = f"in {root}" if (root := get_pretrained_directory()) else "on this machine"
    if constants.is_offline_mode():
        cause, hint = "HF_HUB_OFFLINE is set", "Unset it,"
    else:
        cause, hint = (
            type(error).__name__,
            f"{format_connection_hint(url)} Check the free disk space,",
        )
    return ModelError(
        f"{name} is not {location} and could not be fetched from {source} ({cause}). {hint} then "
        "run `dman fetch`; finished files are kept. With no network, fetch on another machine and "
        f"set {PRETRAINED_ENV_VAR} to a copy of its directory.",
        code="download_failed",
        name=name,
        source=source,
    )
