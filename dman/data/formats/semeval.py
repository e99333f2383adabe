"""Reads the XML of SemEval 2014–2016 and MAMS."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from dman.data.columns import Layout
from dman.data.formats.xml_limits import XmlLimitChecker, build_entity_error
from dman.data.input_file import InputFile
from dman.data.sheet import TERM_COLUMNS, RawRow, Sheet, merge_labels
from dman.errors import InputError

XML_PREFIX = re.compile(r"<(\?xml|!DOCTYPE|sentences\b|Reviews\b)")


def read_semeval_file(file: InputFile, layout: Layout) -> Sheet | None:
    """Read a SemEval or MAMS file.

    Args:
        file: The file to read.
        layout: `layout.categories` selects one row for each distinct category. Otherwise there
            is one for each distinct term, and an unscored one for each opinion without a term.

    Returns:
        The sheet, or None if the file is not XML.

    Raises:
        InputError: The XML is malformed, over a limit, or has no `<sentence>`.
    """
    if file.extension != ".xml" and not XML_PREFIX.match(file.prefix):
        return None

    def read_sentences() -> Iterator[Element]:
        with file.open() as stream, wrap_xml_errors(file.name):
            yield from iter_sentences(stream)

    with file.open() as stream, wrap_xml_errors(file.name):
        XmlLimitChecker(file.name, {"sentence"}).check_part(stream)
    if next(read_sentences(), None) is None:
        raise InputError(
            f"{file.name} has no <sentence> element. Only SemEval and MAMS XML is supported; "
            "export other data as CSV.",
            code="unsupported_input_format",
            file=file.name,
        )
    if layout.categories:
        return Sheet(
            "SemEval XML",
            ["id", "text", "aspect", "label"],
            lambda: (row for sentence in read_sentences() for row in _iter_category_rows(sentence)),
            has_fixed_columns=True,
        )
    has_terms = any(map(find_terms, read_sentences()))
    return Sheet(
        "SemEval XML",
        ["id", *TERM_COLUMNS, "category"],
        lambda: (row for s in read_sentences() for row in _iter_term_rows(s, has_terms)),
        optional_columns=frozenset({"id", "category"}),
        has_fixed_columns=True,
    )


@contextmanager
def wrap_xml_errors(file_name: str) -> Iterator[None]:
    """Convert parsing errors in the block to an `InputError` that names `file_name`."""
    try:
        yield
    except InputError:
        raise
    except DefusedXmlException as error:
        raise build_entity_error(file_name) from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"{file_name} is truncated or is not valid SemEval XML ({error}). "
            "Download or export it again.",
            code="malformed_file",
            file=file_name,
        ) from error


def iter_sentences(stream: IO[bytes]) -> Iterator[Element]:
    """Yield each `<sentence>` element of `stream`, in constant memory."""
    ancestors: list[Element] = []
    for event, element in iterparse(stream, ("start", "end")):
        if event == "start":
            ancestors.append(element)
            continue
        ancestors.pop()
        if element.tag == "sentence":
            yield element
        if ancestors and all(ancestor.tag != "sentence" for ancestor in ancestors):
            ancestors[-1].remove(element)


def find_terms(sentence: Element) -> list[Element]:
    """Return the `<aspectTerm>` elements of `sentence`, and its opinions that have a target."""
    opinions = [e for e in sentence.iter("Opinion") if e.get("target", "NULL") != "NULL"]
    return [*sentence.iter("aspectTerm"), *opinions]


def find_categories(sentence: Element) -> list[tuple[str, str | None]]:
    """Return the name and the merged label of each distinct category of `sentence`."""
    labels_by_name: dict[str, list[str | None]] = {}
    for opinion in (*sentence.iter("Opinion"), *sentence.iter("aspectCategory")):
        name = opinion.get("category", "").lower().replace("#", " ")
        labels_by_name.setdefault(name, []).append(opinion.get("polarity"))
    return [(name, merge_labels(labels)) for name, labels in labels_by_name.items()]


def _get_sentence_cells(sentence: Element) -> dict[str, str | None]:
    return {"id": sentence.get("id"), "text": sentence.findtext("text", "")}


def _iter_category_rows(sentence: Element) -> Iterator[RawRow]:
    for name, label in find_categories(sentence) or [("", None)]:
        yield RawRow(_get_sentence_cells(sentence) | {"aspect": name, "label": label})


def _iter_term_rows(sentence: Element, file_has_terms: bool) -> Iterator[RawRow]:
    cells = _get_sentence_cells(sentence)
    opinions_by_term: dict[tuple[str | None, ...], list[Element]] = {}
    for term in find_terms(sentence):
        key = term.get("term", term.get("target")), term.get("from"), term.get("to")
        opinions_by_term.setdefault(key, []).append(term)
    for (aspect, start, end), opinions in opinions_by_term.items():
        term_cells = {"aspect": aspect, "start": start, "end": end}
        yield RawRow(cells | term_cells | _merge_opinions(opinions))
    implicit_opinions = [e for e in sentence.iter("Opinion") if e.get("target", "NULL") == "NULL"]
    if not file_has_terms:  # in a 2014 file with terms, the categories belong to another subtask
        implicit_opinions += sentence.iter("aspectCategory")
    for opinion in implicit_opinions:
        error_message = "the opinion has only a category, and no term"
        yield RawRow(cells | _merge_opinions([opinion]), error_message, "category_without_term")
    if not opinions_by_term and not implicit_opinions:
        yield RawRow(cells)


def _merge_opinions(opinions: list[Element]) -> dict[str, str | None]:
    categories = dict.fromkeys(filter(None, (opinion.get("category") for opinion in opinions)))
    label = merge_labels(opinion.get("polarity") for opinion in opinions)
    return {"label": label, "category": "; ".join(categories) or None}
