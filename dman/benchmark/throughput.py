"""Throughput on files."""

from collections.abc import Callable, Iterator, Sequence, Sized
from functools import partial
from pathlib import Path

from dman.api import Analyzer
from dman.benchmark.baseline import Baseline
from dman.benchmark.timing import time_call
from dman.benchmark.workloads import (
    AspectRow,
    generate_rows,
    load_long_reviews,
    load_short_reviews,
    write_rows,
)
from dman.inference.engine import Engine
from dman.models.batches import batch_by_length
from dman.render.text_table import TextTable
from dman.text.passage import AspectQuery

SMALL_PAIR_COUNT = 300  # pairs; a GPU gets twenty times as many
BASELINE_PAIR_COUNT = 600  # its rate is taken from these alone, on a CPU


def measure_throughput(
    analyzer: Analyzer, baselines: Sequence[Baseline], temporary_directory: Path
) -> TextTable:
    """Time files end to end with attributions, against BERT's predictions alone."""
    engine, rows = analyzer.engine, []
    scale = 1 if engine.device.type == "cpu" else 20
    paired = [example for example in load_short_reviews() if len(example.mentions) > 1]
    for name, examples, count, max_aspects in (
        ("short, two a text", paired, SMALL_PAIR_COUNT, 2),
        ("short, two a text", paired, 10 * SMALL_PAIR_COUNT, 2),
        ("short, one a text", load_short_reviews(), SMALL_PAIR_COUNT, 1),
        ("whole, two a text", load_long_reviews(), SMALL_PAIR_COUNT // 3, 2),
    ):
        pairs = generate_rows(examples, count * scale, max_aspects)
        job = analyzer.job(write_rows(temporary_directory / "file.csv", pairs))
        dman_rate = _measure_rate(
            partial(job.write, temporary_directory / "out.jsonl", explain=True), pairs
        )
        baseline_pairs = [
            (text, text[start:end]) for text, start, end in pairs[: BASELINE_PAIR_COUNT * scale]
        ]
        baseline_rates = [
            _measure_rate(partial(baseline.predict, baseline_pairs), baseline_pairs)
            for baseline in baselines
        ]
        model_rate = _measure_rate(
            partial(_run_model, engine, iter([_build_queries(engine, pairs) for _ in "12"])), pairs
        )
        encoder_rate = _measure_rate(
            partial(_run_encoder, engine, _build_queries(engine, pairs)), pairs
        )
        rows.append(
            (
                f"{len(pairs):,} pairs, {name}",
                f"{dman_rate:,.0f}",
                *(f"{rate:,.0f} ({dman_rate / rate:.1f}×)" for rate in baseline_rates),
                *(f"{rate:,.0f}" for rate in (model_rate, encoder_rate)),
                f"{time_call(job.sweep) * dman_rate / len(pairs):.1f}",
            )
        )
    header = (
        "File",
        "DMAN, explained",
        "BERT, labels only",
        "At our precision",
        "Our model alone",
        "Our encoder alone",
        "A sweep, in passes",
    )
    note = "Pairs per second, the better of two runs. DMAN's includes reading, parsing and writing."
    return TextTable("A file", header, rows, note)


def _measure_rate(function: Callable[[], object], pairs: Sized) -> float:
    return len(pairs) / min(time_call(function) for _ in range(2))


def _build_queries(engine: Engine, pairs: Sequence[AspectRow]) -> list[AspectQuery]:
    texts = [*dict.fromkeys(text for text, *_ in pairs)]
    parsed = dict(zip(texts, engine.parse_texts(texts), strict=True))
    return [parsed[text].build_query(start, end) for text, start, end in pairs]


def _run_model(engine: Engine, query_sets: Iterator[list[AspectQuery]]) -> None:
    """Run the whole model on new queries, whose encodings the engine has not cached."""
    engine.predict_probabilities(next(query_sets), [engine.spec.default_settings])


def _run_encoder(engine: Engine, queries: Sequence[AspectQuery]) -> None:
    passages = dict.fromkeys(query.passage for query in queries)
    for batch in batch_by_length(
        passages, lambda passage: len(passage.input_ids), engine.max_batch_tokens
    ):
        engine.model.encode(engine.model.build_passage_inputs(batch))
