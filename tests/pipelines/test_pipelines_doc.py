"""The examples of docs/pipelines.md that tests/test_docs.py does not run."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from huggingface_hub.constants import HF_HOME

PAGE = (Path(__file__).parents[2] / "docs" / "pipelines.md").read_text(encoding="utf-8")
# One node that listens on loopback, with no dashboard and no usage statistics.
RAY_ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
RAY_SETUP = """
import ray
ray.init("local", num_cpus=4, include_dashboard=False, object_store_memory=200_000_000)
"""


@pytest.mark.slow
def test_shell_example_prints_a_record(model_directory):
    [command] = re.findall(r"```sh\n(.*?)\n```", PAGE, re.DOTALL)
    command = command.replace("| dman", '| "$0" -m dman') + ' --model "$1" --term soup'
    output = subprocess.check_output(["sh", "-c", command, sys.executable, model_directory])
    records = [*map(json.loads, output.splitlines())]
    assert (7, "soup") in [(record["id"], record["aspect"]) for record in records]


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("ray"), reason="Ray is optional")
def test_ray_example_writes_a_record_for_every_row(model_directory, tiny_analyzer, tmp_path):
    texts = ["The soup was cold.", None, "The staff were kind.", "Good tea."] * 3
    frame = pd.DataFrame(
        {"id": range(12), "text": texts, "aspect": ["soup", "x", "staff", "x"] * 3}
    )
    frame.to_parquet(tmp_path / "reviews.parquet")
    [code] = re.findall(r"```py\n(.*?)```", PAGE, re.DOTALL)
    code = code.replace('"dman", 2, 1', f"{str(model_directory)!r}, 2, 0").replace("1024", "2")
    command = [sys.executable, "-c", RAY_SETUP + code]
    # Without this file, Ray queries cloud metadata addresses even if usage statistics are off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | RAY_ENVIRONMENT | {"HOME": str(tmp_path), "HF_HOME": HF_HOME}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    paths = (tmp_path / "predictions").iterdir()
    records = pd.concat(pd.read_json(path, lines=True) for path in paths).sort_values("id")
    expected = tiny_analyzer.predict(frame)
    for column in ("id", "status_code"):
        assert records[column].tolist() == expected[column].tolist()
    assert records["prediction"].dropna().tolist() == expected["prediction"].dropna().tolist()
