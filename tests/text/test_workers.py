"""Worker processes parse without importing torch."""

import subprocess
import sys

import pytest

from dman.text.workers import parse_in_worker

PROGRAM = f"""
import sys
from {parse_in_worker.__module__} import parse_in_worker

[document] = parse_in_worker(["The soup was cold."])
assert [word.head for word in document.words] == [1, 2, 2, 2, 2]
assert not [name for name in sys.modules if name.partition(".")[0] == "torch"]
"""


@pytest.mark.slow
def test_parse_in_worker_imports_no_torch():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
