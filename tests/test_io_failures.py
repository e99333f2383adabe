"""SIGKILL, Ctrl-C and a full disk preserve complete output and leave no partial output."""

import hashlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import pandas as pd
import pytest
import torch

from dman import Analyzer, InputError, ModelError
from dman.atomic_io import atomic_write
from dman.data.writers import OUTPUT_EXTENSIONS, write_records
from dman.errors import OutputError
from dman.inference import batch_prediction
from dman.jobs.resume_log import ResumeLog
from dman.training.trainer_state import TrainerState, load_state, save_state

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


@contextmanager
def limit_file_size(size):
    resource = pytest.importorskip("resource")
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, original_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


def generate_records():
    return ({"text": f"Review {n**5}"} for n in range(3_000))


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    """The output directory, which also receives temporary files so that tests detect them."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("extension", OUTPUT_EXTENSIONS)
def test_atomic_write_keeps_the_old_file_on_a_full_disk(output_directory, extension):
    path = output_directory / f"out{extension}"
    path.write_text("old")
    with (
        pytest.raises(OutputError, match=f"out{extension} could not be written"),
        limit_file_size(2_000),
        atomic_write(path) as file,
    ):
        write_records(generate_records, file, extension)
    assert [*output_directory.iterdir()] == [path] and path.read_text() == "old"


@pytest.mark.parametrize("extension", OUTPUT_EXTENSIONS)
def test_atomic_write_leaves_no_file_after_an_interrupt(output_directory, extension):
    passes = []

    def generate_then_interrupt():
        passes.append(1)
        yield from generate_records()
        if len(passes) == (2 if extension in (".xlsx", ".parquet") else 1):
            raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        atomic_write(output_directory / f"out{extension}") as file,
    ):
        write_records(generate_then_interrupt, file, extension)
    assert [*output_directory.iterdir()] == []


def test_atomic_write_keeps_the_old_file_if_the_process_dies(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    code = (
        "import os, pathlib, sys; from dman.atomic_io import atomic_write\n"
        "with atomic_write(pathlib.Path(sys.argv[1])) as f: f.write(b'new'); f.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert [*tmp_path.glob("*.csv")] == [path] and path.read_text() == "old"


def test_atomic_write_isolates_concurrent_writers(tmp_path):
    path = tmp_path / ("long" * 60 + ".csv")
    with atomic_write(path) as first:
        first.write(b"first")
        with atomic_write(path) as second:
            second.write(b"the second")
    assert path.read_bytes() == b"first"


@pytest.mark.skipif(os.name != "posix", reason="needs modes and pipes")
def test_atomic_write_preserves_the_mode_and_rejects_a_pipe(tmp_path):
    (tmp_path / "a.csv").touch(0o600)
    with atomic_write(tmp_path / "a.csv") as file:
        file.write(b"new")
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "b.csv")
    with pytest.raises(InputError, match="pipe"), atomic_write(tmp_path / "b.csv"):
        pass


def test_job_write_resumes_after_a_full_disk(tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(batch_prediction, "CHUNK_ROWS", 5)
    rows = pd.DataFrame({"text": [f"Good tea, cup {n}." for n in range(20)], "aspect": "tea"})
    job = Analyzer.load(tiny_checkpoint).job(rows)
    job.write(tmp_path / "expected.csv")
    with pytest.raises(OutputError, match=r"out\.csv\.partial"), limit_file_size(3_000):
        job.write(tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
    job.write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "expected.csv").read_bytes()


def test_job_write_rejects_the_input_path(tiny_checkpoint, tmp_path):
    (tmp_path / "in.csv").write_text("text\nGood tea.\n")
    with pytest.raises(InputError, match="is the input file"):
        Analyzer.load(tiny_checkpoint).job(tmp_path / "in.csv").write(tmp_path / "in.csv")


def test_load_rejects_pickled_weights_with_a_valid_checksum(tiny_checkpoint):
    content, config = pickle.dumps({}), tiny_checkpoint / "config.json"
    (tiny_checkpoint / "weights.safetensors").write_bytes(content)
    digest = {"weights_sha256": hashlib.sha256(content).hexdigest()}
    config.write_text(json.dumps(json.loads(config.read_text()) | digest))
    with pytest.raises(ModelError, match="not in the safetensors format"):
        Analyzer.load(tiny_checkpoint)


@pytest.mark.parametrize("corruption", [b'{"row": 7}\n', b"\0" * 11, b""])
def test_resume_log_truncates_at_the_first_corrupt_chunk(tmp_path, corruption):
    path = tmp_path / "out.partial"
    log = ResumeLog(path, {})
    for row in (1, 2, 3):
        log.append_chunk([{"row": row}])
    path.write_bytes(path.read_bytes().replace(b'{"row": 2}\n', corruption))
    log = ResumeLog(path, {})
    assert [*log.iter_records()] == [{"row": 1}]


@pytest.mark.parametrize("other_key", [{"k": 1}, {"k": 2}])
def test_resume_log_detects_a_concurrent_run(tmp_path, other_key):
    first, second = (ResumeLog(tmp_path / "out.partial", key) for key in ({"k": 1}, other_key))
    second.append_chunk([{"row": 1}])
    with pytest.raises(InputError, match="another run"):
        first.append_chunk([{"row": 1}])
    assert [*second.iter_records()] == [{"row": 1}]


def test_save_state_keeps_the_previous_state_on_a_full_disk(tmp_path):
    path, weights = tmp_path / "state.safetensors", {"w": torch.ones(9_999, requires_grad=True)}
    optimizer = torch.optim.SGD(weights.values())
    save_state(path, TrainerState(epoch=1), weights, optimizer)
    with pytest.raises(OutputError, match=r"state\.safetensors"), limit_file_size(2_000):
        save_state(path, TrainerState(epoch=2), weights, optimizer)
    assert load_state(path, weights, optimizer).epoch == 1
    with pytest.raises(InputError, match=r"state\.safetensors is damaged"):
        load_state(path, {"w": torch.ones(2)}, optimizer)
