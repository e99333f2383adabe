"""Downloads the public datasets from pinned commits, and verifies their checksums."""

import csv
import hashlib
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from dman.atomic_io import atomic_write
from dman.errors import DmanError, InputError
from dman.network import format_connection_hint
from dman.paths import PUBLIC_FILES_PATH
from dman.pretrained import compute_sha256

HOST = "https://raw.githubusercontent.com"
MAX_DOWNLOAD_BYTES = 50_000_000
TIMEOUT_SECONDS = 60
LICENSE_TERMS = """\
These datasets are not DMAN's, and each has its own terms:

  SemEval 2014-16  Pontiki et al.; Ganu et al.  Non-commercial research; not to be redistributed.
  MAMS             Jiang et al. (2019)          Apache-2.0.
  MEMD-ABSA        Cai et al. (2023)            No licence stated; for research, with a citation.
  DMASTE           Xu et al. (2023)             MIT.
  OATS             Chebolu et al. (2024)        No licence stated; for research, with a citation.
  TSA-MD           Toledo-Ronen et al. (2022)   Apache-2.0.
  TOWE             Fan et al. (2019)            MIT; its sentences are under SemEval's terms.
  ARTS             Xing et al. (2020)           No licence stated; SemEval's terms.
  Twitter          Dong et al. (2014)           No licence stated; for research, with a citation.
  SenticNet lists  Cambria et al.; Liang et al. No licence stated; for research, with a citation.
"""


class PublicFile(NamedTuple):
    """A file's local path, its location on GitHub and its checksum."""

    path: str
    repository: str
    commit: str
    repository_path: str
    sha256: str


def list_public_files() -> list[PublicFile]:
    """Return every file that training, evaluation and the experiments read."""
    _, *rows = csv.reader(PUBLIC_FILES_PATH.read_text(encoding="utf-8").splitlines())
    return [PublicFile(*row) for row in rows]


def download_file(file: PublicFile, data_directory: Path) -> bool:
    """Download a file unless it exists. An existing file is never overwritten.

    Args:
        file: The file to download.
        data_directory: The directory that `file.path` is relative to.

    Returns:
        Whether the file was downloaded.

    Raises:
        InputError: The existing file has a different checksum.
        DmanError: The download failed or has a different checksum.
    """
    path = data_directory / file.path
    if path.exists():
        if compute_sha256(path) != file.sha256:
            raise InputError(
                f"{path} has an unexpected checksum. Move it, and run this again.",
                code="checksum_mismatch",
                path=path,
            )
        return False
    url = f"{HOST}/{file.repository}/{file.commit}/{file.repository_path}"
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_DOWNLOAD_BYTES)
    except (OSError, HTTPException) as error:
        raise DmanError(
            f"{url} could not be downloaded ({error}). {format_connection_hint(url)} "
            "Then run this again: completed files are kept.",
            code="download_failed",
            url=url,
        ) from error
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise DmanError(
            f"{url} has the wrong checksum, and was discarded. Try again.",
            code="checksum_mismatch",
            url=url,
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as output:
        output.write(content)
    return True
