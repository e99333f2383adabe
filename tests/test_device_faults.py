"""Faults of CUDA and MPS, reproduced with mocks on the CPU."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _foreach_utils

from dman import Analyzer, DmanError, InputError, devices
from dman.checkpoint.loading import build_model
from dman.data.formats.inline_annotations import parse_annotated_line
from dman.schemas.training import TrainingConfig
from dman.training.trainer import Trainer

MPS_MEMORY_ERROR = RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)")
MEMORY_ERRORS = [
    (MPS_MEMORY_ERROR, "gpu_out_of_memory"),
    (torch.OutOfMemoryError(), "gpu_out_of_memory"),
    (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "out_of_memory"),
]


def patch_to_raise(monkeypatch, target, error):
    def raise_error(*args, **kwargs):
        raise error

    monkeypatch.setattr(target, raise_error)


class UnlockedCallRecorder(TorchFunctionMode):
    """Stands in for the MPS lock, and records the model's operations that run outside it."""

    def __init__(self):
        self.depth, self.locked_count, self.unlocked_names = 0, 0, set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__ in ("linear", "backward", "softmax"):
            self.locked_count += bool(self.depth)
            if not self.depth:
                self.unlocked_names.add(function.__name__)
        return function(*args, **kwargs or {})


@pytest.fixture
def mps_recorder(monkeypatch):
    recorder = UnlockedCallRecorder()

    class RecordingLock:
        def __enter__(self):
            recorder.depth += 1

        def __exit__(self, *exception):
            recorder.depth -= 1

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_MPS_LOCK", RecordingLock())
    return recorder


@pytest.fixture
def trainer(tiny_config, tmp_path):
    examples = [
        parse_annotated_line(f"The [{noun}|+|great] was great.", "rest14")
        for noun in ("tea", "bed")
    ]
    config = TrainingConfig(epochs=1, augment=False)
    network = build_model(tiny_config)
    return Trainer(network, config, examples, examples, tmp_path / "out", torch.device("cpu"))


def test_load_falls_back_to_the_cpu_if_cuda_cannot_start(tiny_checkpoint, monkeypatch, caplog):
    create_ones = torch.ones

    def create_ones_or_fail(*args, **kwargs):
        if kwargs.get("device") == torch.device("cuda"):
            raise RuntimeError("The NVIDIA driver on your system is too old.\nUpdate it.")
        return create_ones(*args, **kwargs)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", create_ones_or_fail)
    monkeypatch.setattr(devices, "_cuda_fallback_causes", set())
    analyzer = Analyzer.load(tiny_checkpoint)
    assert analyzer.device_name.startswith("CPU") and "CUDA could not start" in analyzer.device_name
    assert devices.select_device() == torch.device("cpu")
    [message] = caplog.messages
    assert "too old" in message and "Running on the CPU" in message
    with pytest.raises(InputError, match=r"CUDA could not start.*too old"):
        Analyzer.load(tiny_checkpoint, "cuda")


@pytest.mark.parametrize("is_mps_available", [True, False])
def test_guard_excludes_other_threads_only_with_mps(monkeypatch, is_mps_available):
    def is_lock_free():
        if is_free := devices._MPS_LOCK.acquire(blocking=False):
            devices._MPS_LOCK.release()
        return is_free

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: is_mps_available)
    with devices.guard_device_calls(), devices.guard_device_calls(), ThreadPoolExecutor() as pool:
        assert pool.submit(is_lock_free).result() != is_mps_available


def test_inference_holds_the_mps_lock(tiny_checkpoint, mps_recorder):
    analyzer = Analyzer.load(tiny_checkpoint, "cpu")
    with mps_recorder:
        analyzer.explain("The tea was great.", "tea", checks=True)
        analyzer.job(pd.DataFrame({"text": ["Great tea."], "aspect": "tea"})).sweep()
        analyzer.job(pd.DataFrame({"text": ["Great tea."], "aspect": "tea"})).rank_methods()
    assert mps_recorder.locked_count and not mps_recorder.unlocked_names


def test_trainer_holds_the_mps_lock_and_needs_no_foreach(trainer, mps_recorder, monkeypatch):
    for module in ("torch.utils._foreach_utils", "torch.nn.utils.clip_grad"):
        monkeypatch.setattr(f"{module}._device_has_foreach_support", lambda device: False)
    with mps_recorder:
        trainer.train()
    assert trainer.output_directory.is_dir()
    assert mps_recorder.locked_count and not mps_recorder.unlocked_names & {"linear", "backward"}
    assert "mps" in _foreach_utils._get_fused_kernels_supported_devices()  # for `fused=True`


def test_engine_halves_a_batch_on_an_mps_memory_error(tiny_checkpoint, monkeypatch):
    analyzer = Analyzer.load(tiny_checkpoint, "cpu")
    compute_features = analyzer.engine.model.compute_features

    def compute_one_query(queries, *args):
        if len(queries) > 1:
            raise MPS_MEMORY_ERROR
        return compute_features(queries, *args)

    monkeypatch.setattr(analyzer.engine.model, "compute_features", compute_one_query)
    assert len(analyzer.explain("The tea and the bed were great.", ["tea", "bed"])) == 2


@pytest.mark.parametrize(("error", "code"), MEMORY_ERRORS)
@pytest.mark.parametrize(
    "target", ["torch.nn.Module.to", "transformers.PreTrainedModel.from_pretrained"]
)
def test_load_reports_a_memory_error(tiny_checkpoint, monkeypatch, target, error, code):
    patch_to_raise(monkeypatch, target, error)
    with pytest.raises(DmanError, match="out of memory") as caught:
        Analyzer.load(tiny_checkpoint, "cpu")
    assert caught.value.code == code


@pytest.mark.parametrize(("error", "code"), MEMORY_ERRORS)
def test_trainer_reports_a_memory_error(trainer, monkeypatch, error, code):
    patch_to_raise(monkeypatch, "torch.Tensor.backward", error)
    with pytest.raises(DmanError, match="out of memory") as caught:
        trainer.train()
    assert caught.value.code == code


def test_guard_passes_other_errors_through():
    with pytest.raises(RuntimeError, match="shape"), devices.guard_device_calls():
        raise RuntimeError("shape mismatch")


def test_trainer_state_is_private_and_the_checkpoint_is_not(trainer, tmp_path):
    def get_modes(*paths):
        return [stat.S_IMODE(path.stat().st_mode) for path in paths]

    state_modes = trainer.train(
        on_checkpoint_saved=lambda _: get_modes(trainer.partial_directory, trainer.state_path)
    )
    (tmp_path / "default").mkdir()
    assert state_modes == [0o700, 0o600]
    assert get_modes(trainer.output_directory) == get_modes(tmp_path / "default")


def test_trainer_keeps_a_users_directory_named_partial(trainer):
    trainer.partial_directory.mkdir()
    (trainer.partial_directory / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        trainer.train()
    assert (trainer.partial_directory / "notes.txt").read_text() == "mine"
