"""Reads TOWE (Fan et al., 2019): human-annotated opinion words for SemEval's aspect terms."""

import csv
from collections.abc import Iterable, Iterator

from dman.data.columns import Layout
from dman.data.formats.delimited import create_csv_reader
from dman.data.input_file import InputFile
from dman.data.sheet import RawRow, Sheet, iter_term_rows
from dman.errors import InputError
from dman.schemas.examples import Example, Mention, Span

_REQUIRED_COLUMNS = {"s_id", "target_tags", "opinion_words_tags"}


def read_towe_file(file: InputFile, layout: Layout) -> Sheet | None:
    """Read one row for each target, or return None if the file lacks TOWE's header."""
    if not set(file.prefix.splitlines()[0].split()) >= _REQUIRED_COLUMNS:
        return None

    def iter_rows() -> Iterator[RawRow]:
        line_number = 0

        def iter_lines() -> Iterator[str]:
            nonlocal line_number
            for line_number, line in file.iter_nonblank_lines():  # noqa: B007 (for the error)
                yield line

        try:
            for example in parse_towe(iter_lines(), file.name):
                yield from iter_term_rows(example, id=example.sentence_id)
        except (KeyError, ValueError, csv.Error) as error:
            raise InputError(
                f"{file.name}, line {line_number}: the tags are missing or truncated. "
                "Download the file again.",
                code="malformed_file",
                file=file.name,
                line=line_number,
            ) from error

    return Sheet(
        "TOWE",
        ["id", "text", "aspect", "start", "end", "opinions"],
        iter_rows,
        has_fixed_columns=True,
    )


def parse_towe(lines: Iterable[str], source: str) -> Iterator[Example]:
    """Parse a TOWE file.

    Args:
        lines: The header and the rows.
        source: The value of `Example.source`.

    Yields:
        One unlabeled example for each row, with offsets into TOWE's tokenized text.
    """
    rows = filter(None, create_csv_reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    header = [name.strip() for name in next(rows, [])]
    for row in rows:
        cells = dict(zip(header, row, strict=False))
        text, target = _parse_tagged_tokens(cells["target_tags"])
        _, opinions = _parse_tagged_tokens(cells["opinion_words_tags"])
        mentions = (Mention(target[0][0], target[-1][1], None, opinions),) if target else ()
        yield Example(text, mentions, source, cells["s_id"])


def _parse_tagged_tokens(cell: str) -> tuple[str, tuple[Span, ...]]:
    """Return the joined tokens, and the offsets of those whose tag is not "O"."""
    text, spans = "", []
    for item in cell.split():
        token, _, tag = item.rpartition("\\")
        if tag != "O":
            spans.append((len(text), len(text) + len(token)))
        text += token + " "
    return text.rstrip(), tuple(spans)
