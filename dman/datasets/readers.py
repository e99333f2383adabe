"""Readers of the public datasets' files. Each takes a path and the dataset's name."""

import json
from ast import literal_eval
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from dman.data.formats import semeval
from dman.data.formats.inline_annotations import find_nearest
from dman.data.formats.token_offsets import JoinedTokens
from dman.data.sheet import merge_labels
from dman.data.table import open_table
from dman.datasets.detokenization import detokenize
from dman.schemas.examples import Example, Mention, Span

Reader = Callable[[Path, str], Iterable[Example]]

_LABELS = {"NEG": "negative", "NEU": "neutral", "POS": "positive"}


class _Triplet(NamedTuple):
    """An annotation in characters. An aspect or opinion that the text does not state is None."""

    aspect: Span | None
    opinion: Span | None
    label: str


def read_semeval_terms(path: Path, source: str) -> Iterator[Example]:
    """Read the aspect terms of a SemEval-2014 or MAMS XML file."""
    with path.open("rb") as file, semeval.wrap_xml_errors(source):
        for sentence in semeval.iter_sentences(file):
            mentions = tuple(
                Mention(int(term.attrib["from"]), int(term.attrib["to"]), term.get("polarity"))
                for term in semeval.find_terms(sentence)
            )
            yield Example(sentence.findtext("text", ""), mentions, source, sentence.get("id", ""))


def read_semeval_categories(path: Path, source: str) -> Iterator[Example]:
    """Read the aspect categories of a SemEval-2015 or SemEval-2016 XML file."""
    with path.open("rb") as file, semeval.wrap_xml_errors(source):
        for sentence in semeval.iter_sentences(file):
            categories = semeval.find_categories(sentence)
            mentions = tuple(Mention(0, 0, label, (), name) for name, label in categories)
            yield Example(sentence.findtext("text", ""), mentions, source)


def read_three_line(path: Path, source: str) -> Iterator[Example]:
    """Read a file with three lines for each aspect: the sentence, the term and the label."""
    for text, rows in groupby(open_table(path).iter_rows(), lambda row: row.text):
        mentions = tuple(Mention(row.start or 0, row.end or 0, row.label) for row in rows)
        yield Example(text, mentions, source)


def read_memd(path: Path, source: str) -> Iterator[Example]:
    """Read MEMD-ABSA, whose token ranges have an exclusive end, or -1 if implicit."""
    for sentence in json.loads(path.read_bytes()):
        tokens = JoinedTokens(sentence["raw_words"].split())
        triplets = []
        for quadruple in sentence["quadruples"]:
            aspect, opinion = (
                tokens.get_span(bounds["from"], bounds["to"]) if bounds["from"] >= 0 else None
                for bounds in (quadruple["aspect"], quadruple["opinion"])
            )
            triplets.append(_Triplet(aspect, opinion, _LABELS[quadruple["sentiment"]]))
        yield _build_example(tokens.text, triplets, source)


def read_dmaste(path: Path, source: str) -> Iterator[Example]:
    """Read DMASTE, whose token ranges have an inclusive end, or -1 if implicit."""
    for line in path.read_text(encoding="utf-8").splitlines():
        text, annotations, _ = line.rsplit("####", 2)
        tokens = JoinedTokens(text.split())
        triplets = []
        for *ranges, sentiment in literal_eval(annotations):
            aspect, opinion = (
                tokens.get_span(bounds[0], bounds[-1] + 1) if bounds[0] >= 0 else None
                for bounds in ranges
            )
            triplets.append(_Triplet(aspect, opinion, _LABELS[sentiment]))
        yield _build_example(tokens.text, triplets, source)


def read_oats(path: Path, source: str) -> Iterator[Example]:
    """Read the explicit aspects of OATS, which gives strings without offsets.

    A repeated target means the occurrence nearest to its opinion. Implicit aspects are omitted:
    their opinions are whole clauses, unlike those of the other datasets.
    """
    for line in path.read_text(encoding="utf-8").strip().split("\n"):
        text, _, annotations = line.rpartition("####")
        triplets = []
        for target, _, label, expression in literal_eval(annotations):
            opinion = None if expression == "NULL" else find_nearest(text, expression, 0)
            aspect = find_nearest(text, target, opinion[0] if opinion else 0)
            if aspect and target != "NULL":
                triplets.append(_Triplet(aspect, opinion, label))
        yield _build_example(text, triplets, source)


def read_tsa_md(path: Path, source: str) -> Iterator[Example]:
    """Read TSA-MD, which has character offsets and no opinion words."""
    for sentence in json.loads(path.read_bytes()):
        mentions = tuple(
            Mention(target["location"]["begin"], target["location"]["end"], target["sentiment"])
            for target in sentence["targets"]
        )
        yield Example(sentence["text"], mentions, source)


def _build_example(tokenized_text: str, triplets: Iterable[_Triplet], source: str) -> Example:
    """Merge the triplets of each aspect into one mention, and detokenize the text."""
    by_aspect: dict[tuple[Span, bool], list[_Triplet]] = defaultdict(list)
    for triplet in triplets:
        if span := triplet.aspect or triplet.opinion:
            by_aspect[span, triplet.aspect is None].append(triplet)
    mentions = tuple(
        Mention(
            *span,
            label=merge_labels(triplet.label for triplet in group),
            opinions=tuple(sorted({t.opinion for t in group if t.opinion and not implicit})),
            implicit=implicit,
        )
        for (span, implicit), group in sorted(by_aspect.items())
    )
    return detokenize(Example(tokenized_text, mentions, source))
