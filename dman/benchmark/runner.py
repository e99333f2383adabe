"""Runs the selected parts of the benchmark."""

import platform
import tempfile
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import torch

from dman.api import Analyzer
from dman.benchmark import latency, methods, throughput
from dman.benchmark.baseline import Baseline
from dman.devices import describe_hardware, select_encoder_dtype
from dman.errors import InputError
from dman.render.text_table import TextTable


def run_benchmark(
    analyzer: Analyzer, name: str, parts: Sequence[str], row_count: int
) -> Iterator[TextTable]:
    """Yield one table for each of `parts`. `row_count` is that of the "scale" part's file."""
    device = analyzer.engine.device
    options = ["--model", name, "--device", str(device)]
    yield _build_hardware_table(analyzer)
    with tempfile.TemporaryDirectory() as temporary_directory:
        if "explain" in parts or "file" in parts:
            baselines = Baseline(device), Baseline(device, select_encoder_dtype(device))
            if "explain" in parts:
                yield latency.measure_explanation_latency(analyzer, baselines)
            if "file" in parts:
                yield throughput.measure_throughput(analyzer, baselines, Path(temporary_directory))
        if "input-ig" in parts:
            yield latency.measure_input_ig(analyzer)
        if "methods" in parts:
            yield methods.measure_method_speed(analyzer)
        if "growth" in parts:
            yield latency.measure_growth(analyzer)
        if "app" in parts or "scale" in parts:
            if not find_spec("playwright"):
                raise InputError(
                    "Timing the app needs Playwright: pip install playwright.",
                    code="missing_dependency",
                    package="playwright",
                )
            from dman.benchmark import app_latency

            if "app" in parts:
                yield app_latency.measure_explain_page(analyzer, options, Path(temporary_directory))
            if "scale" in parts:
                yield app_latency.measure_scaling(
                    analyzer, options, row_count, Path(temporary_directory)
                )


def _build_hardware_table(analyzer: Analyzer) -> TextTable:
    rows = [
        ("Processor", describe_hardware(torch.device("cpu"))),
        ("DMAN's encoder", analyzer.engine.hardware),
        ("Software", f"Python {platform.python_version()}, torch {torch.__version__}"),
    ]
    return TextTable("Hardware", ("", ""), rows)
