"""Latency and memory of the app and the CLI, in their own processes."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from playwright.sync_api import Locator, Page

from dman.api import Analyzer
from dman.benchmark.app_server import launch_chromium, start_app_server, start_script_server
from dman.benchmark.timing import PeakMemory, measure_median_time, time_call
from dman.benchmark.workloads import (
    generate_rows,
    load_short_reviews,
    write_rows,
)
from dman.data.sample import sample
from dman.export.analysis_export import save_analysis
from dman.pretrained import get_encoder_directory, get_parser_directory
from dman.render.style import format_duration
from dman.render.text_table import TextTable

TIMEOUT_MS = 300_000
SMALL_ROW_COUNT = 1_000

_LOAD_SCRIPT = """import os, sys, spacy, streamlit, torch, transformers
transformers.AutoModel.from_pretrained(sys.argv[1]), spacy.load(sys.argv[2])
os._exit(0)"""

# Resolves at the first frame that is painted after the element's content has changed.
_WATCH_SCRIPT = """element => {
  const root = element.getRootNode();
  window.repainted = new Promise(resolve => new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(resolve));
  }).observe(root, {childList: true, subtree: true}));
}"""


def measure_explain_page(
    analyzer: Analyzer, options: list[str], temporary_directory: Path
) -> TextTable:
    """Measure launch time, slider latency and memory, beside their lower bounds."""
    directories = get_encoder_directory(analyzer.engine.config.encoder), get_parser_directory()
    load = partial(subprocess.run, [sys.executable, "-c", _LOAD_SCRIPT, *directories], check=True)
    load_time = time_call(partial(load, capture_output=True))
    with launch_chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        start = time.perf_counter()
        with start_app_server(*options) as server:
            memory = PeakMemory(server.pid)
            page.goto(server.url)
            page.get_by_role("link", name="Dataset").wait_for()
            paint_time = time.perf_counter() - start
            page.locator(".card").first.wait_for()
            explanation_time = time.perf_counter() - start
            repaint = _measure_slider(page)
            cards = page.locator(".st-key-overview .markup").inner_html()
        (temporary_directory / "cards.html").write_text(cards, encoding="utf-8")
        with start_script_server(
            Path(__file__).with_name("baseline_app.py"), temporary_directory / "cards.html"
        ) as server:
            page.goto(server.url)
            baseline_repaint = _measure_slider(page)
    rows = [
        ("Launch to first paint", format_duration(paint_time), "", ""),
        (
            "Launch to first explanation",
            format_duration(explanation_time),
            format_duration(load_time),
            f"{explanation_time / load_time:.2f}×",
        ),
        (
            "Slider to repaint",
            format_duration(repaint),
            format_duration(baseline_repaint),
            f"{repaint / baseline_repaint:.2f}×",
        ),
        ("Peak memory of the app", str(memory), "", ""),
    ]
    note = (
        "The lower bound of a launch is importing the libraries and loading the base models. That "
        "of a slider is a fragment that redraws the same cards from constants. Slider times are "
        "medians of key presses."
    )
    return TextTable(
        "The Explain page, in Chromium", ("", "Measured", "Lower bound", "Ratio"), rows, note
    )


def measure_scaling(
    analyzer: Analyzer, options: list[str], large_row_count: int, temporary_directory: Path
) -> TextTable:
    """Measure `dman predict` and the Dataset page's filters, on a small file and a large one."""
    analysis = analyzer.analyse(sample())
    rows = []
    for row_count in (SMALL_ROW_COUNT, large_row_count):
        path = write_rows(
            temporary_directory / "scale.csv", generate_rows(load_short_reviews(), row_count)
        )
        output = ["--output", str(temporary_directory / "scale.jsonl"), "--explain"]
        command = [sys.executable, "-m", "dman", "predict", str(path), *output, *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            memory, duration = PeakMemory(process.pid), time_call(process.wait)

        entries = islice(cycle(analysis.entries), row_count)
        repeated = [
            replace(e, row=n + 1, text=f"{e.text} #{n // len(analysis.entries)}")
            for n, e in enumerate(entries)
        ]
        save_analysis(replace(analysis, entries=repeated), temporary_directory / "scale.dman")
        rows.append(
            (
                f"{row_count:,}",
                format_duration(duration),
                str(memory),
                *_measure_filters(options, temporary_directory / "scale.dman"),
            )
        )
    header = (
        "Rows",
        "predict --explain",
        "Its peak memory",
        "A filter, to repaint",
        "The app's peak memory",
    )
    note = "The app opens a saved analysis that repeats the sample's results to that many rows."
    return TextTable("Size", header, rows, note)


def _measure_filters(options: list[str], saved: Path) -> tuple[str, str]:
    # A shared app leaves no copy of the analysis in the user's home directory.
    options = [*options, "--host", "127.0.0.1", "--no-token"]
    with launch_chromium() as browser, start_app_server(*options) as server:
        memory, page = PeakMemory(server.pid), browser.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(f"{server.url}/Dataset")
        page.locator("input[type=file]").set_input_files(saved)
        table = page.locator(".st-key-chips h4")
        table.wait_for()

        def filter_by(cell: Locator) -> None:
            _wait_for_repaint(page, table, cell.click)

        return format_duration(
            measure_median_time(filter_by, page.locator("[data-action^=cell]").all())
        ), str(memory)


def _measure_slider(page: Page) -> float:
    slider = page.get_by_role("slider").nth(2)

    def press_key(key: str) -> None:
        _wait_for_repaint(page, page.locator(".card").first, partial(slider.press, key))

    return measure_median_time(press_key, ["ArrowRight", "ArrowLeft"] * 10)


def _wait_for_repaint(page: Page, element: Locator, action: Callable[[], object]) -> None:
    element.evaluate(_WATCH_SCRIPT)
    action()
    page.evaluate("window.repainted")
