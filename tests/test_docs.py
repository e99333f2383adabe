import json
import re
import shlex
from dataclasses import fields
from pathlib import Path
from typing import get_type_hints

import pytest

from dman import Report, open_analysis
from dman.checkpoint.manifest import read_manifest
from dman.cli.main import build_parser, main
from dman.evaluation.checkpoint_tables import build_checkpoint_tables
from dman.experiments.config import Experiment
from dman.render.markdown import render_markdown_table
from dman.schemas.checkpoint_metrics import CheckpointMetrics
from dman.schemas.training import TrainingConfig
from dman.serialization import StoredAs, from_json_object
from dman.training.presets import PRESETS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("checkpoints/*/README.md")]


@pytest.mark.slow
def test_python_examples_print_and_save_their_results(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    namespace = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), namespace)
    output = capsys.readouterr().out
    assert "soup negative" in output
    assert "staff positive" in output
    assert "aspect_not_found" in output
    assert namespace["records"]["prediction"].tolist() == ["positive", "negative"]
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    assert [explanation.aspect for explanation in Report.open("soup.json")] == ["soup"]
    assert "<html" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert open_analysis("analysis.dman").sweep
    assert (tmp_path / "my-model" / "weights.safetensors").is_file()


def parse_commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    lines = re.findall(r"^(?:\w+=\S+ |\.venv/bin/)?dman (.*)", blocks, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.slow
def test_readme_commands_succeed(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reviews.csv").write_text("text\nThe soup was cold.\n")
    assert {main(words) for words in parse_commands(PAGES[0])} == {0}
    assert (tmp_path / "results.xlsx").exists()


def test_documented_commands_parse():
    """They train, download or serve, so they are parsed and not run."""
    parsed = [build_parser().parse_args(words) for page in PAGES for words in parse_commands(page)]
    assert len(parsed) > 10


def list_anchors(page):
    """Return the anchors that GitHub generates for a page's headings."""
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_links_resolve_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


def test_documented_source_paths_exist():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    paths = re.findall(r"`((?:dman|tests)/[\w/.]+)`", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def list_stored_keys(config_class):
    annotations = get_type_hints(config_class, include_extras=True)
    for field in fields(config_class):
        metadata = getattr(annotations[field.name], "__metadata__", ())
        yield next((item.key for item in metadata if isinstance(item, StoredAs)), field.name)


@pytest.mark.parametrize(
    ("heading", "config_classes"),
    [
        ("Experiment keys", {Experiment}),
        ("Model keys", {type(preset.model_config) for preset in PRESETS.values()}),
        ("Recipe keys", {TrainingConfig}),
    ],
)
def test_configuration_doc_lists_every_stored_key(heading, config_classes):
    text = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    section = text.split(f"## {heading}\n")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"^\|([^|]+)", section, re.MULTILINE))
    expected = {key for config_class in config_classes for key in list_stored_keys(config_class)}
    # An experiment's name is the stem of its file.
    assert set(re.findall(r"`\[?(\w+)", first_cells)) == expected - {"name"}


def test_results_doc_matches_the_results_files(capsys):
    main(["results", "--markdown"])
    documented = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    sections = re.split(r"^(?=### )", capsys.readouterr().out, flags=re.MULTILINE)
    # The doc summarizes the sweep in a sentence, because its accuracy is constant.
    tables = [section.strip() for section in sections if not section.startswith("### Sensitivity")]
    assert len(tables) > 5
    assert [table for table in tables if table not in documented] == []


def test_default_model_card_matches_its_metrics_file():
    directory = ROOT / "checkpoints" / "dman"
    saved = json.loads((directory / "metrics.json").read_bytes())
    assert saved.pop("split") == "test"
    metrics = from_json_object(CheckpointMetrics, saved)
    assert read_manifest(directory).weights_sha256.startswith(metrics.made_with["weights"])
    card = (directory / "README.md").read_text(encoding="utf-8")
    tables = [render_markdown_table(table) for table in build_checkpoint_tables(metrics)]
    assert len(tables) == 4
    assert [table for table in tables if table not in card] == []
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    [accuracy_row] = re.findall(r"^\| Accuracy \|(.*)\|$", readme, re.MULTILINE)
    assert [cell.strip() for cell in accuracy_row.split("|")] == [
        f"{100 * metrics.datasets[name].metrics.accuracy.value:.1f}"
        for name in ("lap14", "rest14", "mams", "memd", "dmaste", "oats")
    ]
