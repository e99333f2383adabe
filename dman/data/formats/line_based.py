"""Reads line-based text files: plain text, three-line `$T$`, PyABSA's formats and ASTE."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, islice

from dman.data import limits
from dman.data.columns import Layout
from dman.data.formats.token_offsets import JoinedTokens
from dman.data.input_file import InputFile
from dman.data.sheet import TERM_COLUMNS, RawRow, Sheet, iter_term_rows
from dman.errors import InputError
from dman.schemas.examples import Example, Mention

_LABEL_CODES = {"-1": "negative", "0": "neutral", "1": "positive"}
_MISSING_LABEL_CODES = ("-100", "-999")  # defined by PyABSA
_DETECTION_LINE_COUNT = 30
_LABEL_LINE = re.compile(r"\s*(-?\d+|positive|neutral|negative|conflict)\s*", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\$ ?[tT]\$")
_TAGGED_TERM = re.compile(r"\[(?:B-)?ASP\]((?:(?!\[B-ASP\]).)*?)\[(?:E-)?ASP\]")
_LABEL_SEPARATOR = re.compile(r" ?(?:\$LABEL\$|!sent!)")
_TAGGED_TOKEN = re.compile(r"(.*?)\s+(O|[BI]-ASP)(?:\s+(\S+))?\s*")
_INDICES = r"\[\s*(\d[\d,\s]*)\]"
_TRIPLET = re.compile(rf"""[(\[]\s*{_INDICES}\s*,\s*{_INDICES}\s*,\s*['"](\w+)['"]\s*[)\]]""")


def read_plain_text(file: InputFile, layout: Layout) -> Sheet:
    """Read any text file as one review for each non-blank line."""
    return Sheet(
        "Plain text",
        ["text"],
        lambda: (RawRow({"text": line}) for _, line in file.iter_nonblank_lines()),
        has_fixed_columns=True,
    )


def read_annotated_lines(file: InputFile, layout: Layout) -> Sheet | None:
    """Read an ASTE, three-line or PyABSA file, or return None for any other."""
    lines = [line for _, line in islice(file.iter_nonblank_lines(), _DETECTION_LINE_COUNT)]

    def build_sheet(
        format: str, iter_rows: Callable[[InputFile], Iterator[RawRow]], *extra_columns: str
    ) -> Sheet:
        return Sheet(
            format,
            [*TERM_COLUMNS, *extra_columns],
            lambda: iter_rows(file),
            _LABEL_CODES,
            has_fixed_columns=True,
        )

    if re.search(r"####\s*\[", lines[0]):
        return build_sheet("ASTE triplets", _iter_aste_rows, "opinions")
    if "$T$" in lines[0] or (len(lines) > 2 and all(map(_LABEL_LINE.fullmatch, lines[2::3]))):
        return build_sheet("Three-line", _iter_three_line_rows)
    if any("ASP]" in line and _TAGGED_TERM.search(line[:10_000]) for line in lines):
        return build_sheet("PyABSA inference", _iter_inference_rows)
    if all(len(line) < 200 and _TAGGED_TOKEN.fullmatch(line) for line in lines[:3]):
        return build_sheet("PyABSA ATEPC", _iter_atepc_rows)
    return None


def _iter_three_line_rows(file: InputFile) -> Iterator[RawRow]:
    lines = file.iter_nonblank_lines()
    for line_number, sentence in lines:
        fields = [line.strip() for _, line in islice(lines, 2)]
        if len(fields) < 2 or "$T$" in "".join(fields) or len(fields[1].split()) > 1:
            raise InputError(
                f"{file.name}, line {line_number}: the sentence is not followed by an aspect and "
                "a label. Add the missing line, or download the file again if it is truncated.",
                code="malformed_file",
                file=file.name,
                line=line_number,
            )
        term, label = fields[0], _parse_label(fields[1])
        length = len(sentence) + len(term) * len(_PLACEHOLDER.findall(sentence))
        location = f"{file.name}, line {line_number}, with its aspect substituted,"
        limits.check_limit(location, length, limits.MAX_LINE_CHARACTERS, "characters")
        # Only the first "$T$" is the target. Other placeholders are further occurrences of `term`.
        before, target, after = (
            term.join(_PLACEHOLDER.split(part)) for part in sentence.partition("$T$")
        )
        cells = {"text": before + target + after, "aspect": term, "label": label}
        yield RawRow(cells | ({"start": len(before), "end": len(before + term)} if target else {}))


def _iter_inference_rows(file: InputFile) -> Iterator[RawRow]:
    for _, line in file.iter_nonblank_lines():
        tagged_text, *suffix = _LABEL_SEPARATOR.split(line, maxsplit=1)
        parts = _TAGGED_TERM.split(tagged_text)  # terms are at the odd indices
        labels = [label.strip() for label in "".join(suffix).split(",")]
        has_labels = len(labels) == len(parts) // 2
        mentions, start = [], 0
        for index, part in enumerate(parts):
            if index % 2:
                label = _parse_label(labels[index // 2]) if has_labels else None
                mentions.append(Mention(start, start + len(part), label))
            start += len(part)
        yield from iter_term_rows(Example("".join(parts), tuple(mentions)))


def _iter_atepc_rows(file: InputFile) -> Iterator[RawRow]:
    numbered_lines = enumerate(file.iter_lines(), 1)
    for is_blank, block in groupby(numbered_lines, key=lambda item: not item[1].strip()):
        if is_blank:
            continue
        tokens, terms, previous_tag = [], list[list](), "O"
        for index, (line_number, line) in enumerate(block):
            if len(line) > 1_000 or not (match := _TAGGED_TOKEN.fullmatch(line)):
                raise InputError(
                    f"{file.name}, line {line_number}: expected a token, its tag (O, B-ASP or "
                    "I-ASP) and a label. Fix the line, or download the file again if it is "
                    "truncated.",
                    code="malformed_file",
                    file=file.name,
                    line=line_number,
                )
            hint = "Insert an empty line after each sentence."
            max_tokens = limits.MAX_ROW_ELEMENTS
            limits.check_limit(file.name, index + 1, max_tokens, "tokens in one row", hint)
            token, tag, label = match.groups()
            tokens.append(token)
            if tag == "I-ASP" and previous_tag != "O":
                terms[-1][1] = index + 1
            elif tag != "O":
                terms.append([index, index + 1, _parse_label(label)])
            previous_tag = tag
        # A sentence is repeated for each aspect. Each copy tags all aspects and labels only one.
        terms = [term for term in terms if term[2]] or terms
        sentence = JoinedTokens(tokens)
        mentions = (Mention(*sentence.get_span(start, end), label) for start, end, label in terms)
        yield from iter_term_rows(Example(sentence.text, tuple(mentions)))


def _iter_aste_rows(file: InputFile) -> Iterator[RawRow]:
    for line_number, line in file.iter_nonblank_lines():
        text, _, triplets = line.rpartition("####")
        try:
            yield from iter_term_rows(Example(text, _parse_triplets(triplets.strip(), text)))
        except (ValueError, IndexError):
            yield RawRow({"text": text or line}, f"line {line_number} has invalid triplets")


def _parse_triplets(triplets: str, text: str) -> tuple[Mention, ...]:
    if re.sub(r"[,\s]", "", _TRIPLET.sub("", triplets)) != "[]":
        raise ValueError(f"not a list of triplets: {triplets!r}")
    token_spans = [token.span() for token in re.finditer(r"\S+", text)]
    mentions = []
    for *index_lists, label in _TRIPLET.findall(triplets):
        term, opinion = (
            [token_spans[int(index)] for index in re.findall(r"\d+", indices)]
            for indices in index_lists
        )
        mentions.append(Mention(min(term)[0], max(term)[1], label, tuple(opinion)))
    return tuple(mentions)


def _parse_label(label: str | None) -> str | None:
    return None if label in ("", *_MISSING_LABEL_CODES) else label
