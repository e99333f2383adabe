"""Reads JSON and JSON Lines, including the DualGCN and ARTS datasets."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dman.data import limits
from dman.data.cell_values import is_blank, to_builtin
from dman.data.columns import Layout, count_roles
from dman.data.formats.json_lists import find_nested_lists, score_items
from dman.data.formats.token_offsets import JoinedTokens
from dman.data.input_file import InputFile
from dman.data.row_parsing import parse_index
from dman.data.sheet import TERM_COLUMNS, RawRow, Sheet, iter_term_rows, make_names_unique
from dman.data.sheet_selection import select_sheets
from dman.data.text_columns import is_review_name
from dman.errors import InputError
from dman.schemas.examples import Example, Mention

_JSON_LINES_EXTENSIONS = (".jsonl", ".ndjson")
JSON_EXTENSIONS = (".json", *_JSON_LINES_EXTENSIONS)
JSON_PREFIX = re.compile(r'(\[\s*)?\{\s*"')

_SAMPLE_CHARACTERS = 200_000
_NESTING_MESSAGE = f"nested more than {limits.MAX_NESTING_DEPTH} levels deep"
_ARTS_KEYS = {"sentence", "term", "polarity", "id", "from", "to"}


def read_json(file: InputFile, layout: Layout) -> Sheet | None:
    """Read a JSON document or JSON Lines, or return None if the file is neither.

    In JSON Lines, an invalid line becomes a row with an error message.

    Raises:
        InputError: The document is invalid or over a limit, or the file has no valid row.
    """
    if file.extension not in JSON_EXTENSIONS and not JSON_PREFIX.match(file.prefix):
        return None
    return _read_json_lines(file) if _is_json_lines(file) else _read_document(file, layout)


def parse_json_line(line: str, line_number: int) -> RawRow:
    """Parse one line of JSON Lines. An invalid line gives a row with an error message."""
    location = f"line {line_number}"
    try:
        return _build_row(to_builtin(json.loads(line)), location)
    except RecursionError:
        return RawRow({}, f"{location} is {_NESTING_MESSAGE}")
    except ValueError as error:
        return RawRow({}, f"{location} is not valid JSON ({getattr(error, 'msg', error)})")


def _is_json_lines(file: InputFile) -> bool:
    """Decide by the extension, unless the content contradicts it."""
    if file.extension in _JSON_LINES_EXTENSIONS:
        return not file.prefix.startswith("[") and file.prefix.splitlines()[0].strip() != "{"
    lines = [*filter(None, map(str.strip, file.read_text(_SAMPLE_CHARACTERS).split("\n")))]
    return len(lines) > 1 and lines[0][0] + lines[0][-1] == "{}" and lines[1][0] == "{"


def _read_json_lines(file: InputFile) -> Sheet:
    def iter_rows() -> Iterator[RawRow]:
        for line_number, line in file.iter_nonblank_lines():
            yield parse_json_line(line, line_number)

    return _build_sheet(file.name, "JSON Lines", iter_rows)


def _read_document(file: InputFile, layout: Layout) -> Sheet:
    name, hint = file.name, "Save it as JSON Lines."
    limits.check_limit(name, file.size, limits.MAX_JSON_BYTES, "bytes", hint)
    text = file.read_text()
    container_count = text.count("[") + text.count("{")
    limits.check_limit(name, container_count, limits.MAX_IN_MEMORY_ITEMS, "lists and objects", hint)
    try:
        document = json.loads(text)
        if isinstance(document, list):
            limits.check_limit(name, len(document), limits.MAX_ROWS, "rows")
        document = to_builtin(document)
    except InputError:
        raise
    except RecursionError:
        raise InputError(
            f"{name} is {_NESTING_MESSAGE}. Flatten it to a list of objects.",
            code="limit_exceeded",
            file=name,
        ) from None
    except ValueError as error:
        raise InputError(
            f"{name} is truncated or is not valid JSON ({error}). Fix it or export it again.",
            code="malformed_file",
            file=name,
        ) from error
    items = _extract_items(name, document, layout)
    limits.check_limit(name, len(items), limits.MAX_ROWS, "rows")
    first_item = items[0] if items and isinstance(items[0], dict) else {}
    if first_item.keys() >= {"token", "aspects"}:
        return Sheet(
            "DualGCN JSON",
            list(TERM_COLUMNS),
            lambda: _iter_dualgcn_rows(items),
            has_fixed_columns=True,
        )
    if first_item.keys() >= _ARTS_KEYS:
        return _build_items_sheet(name, "ARTS", items)
    return _read_nested_lists(name, document, items, layout) or _build_items_sheet(
        name, "JSON", items
    )


def _read_nested_lists(
    file_name: str, document: Any, top_items: list[Any], layout: Layout
) -> Sheet | None:
    """Read the nested lists of reviews, or return None if `top_items` are the reviews."""
    top_score = score_items(top_items, layout)
    # A list of one object may be an envelope, whose "message" is a status.
    has_rows = isinstance(document, list) and (len(document) > 1 or any(map(_is_review, document)))
    if top_score[0] and has_rows and not layout.sheet:
        return None
    lists = find_nested_lists(document)
    scores = {path: score_items(items, layout) for path, items in lists.items()}
    is_envelope = top_items == [document]  # its "message" is a status, not a review

    def is_preferred(path: str) -> bool:
        is_longer = is_envelope or len(lists[path]) > len(top_items)
        return scores[path] > top_score or (is_longer and (scores[path][0] or not any(top_score)))

    if not (paths := [path for path in lists if layout.sheet or is_preferred(path)]):
        return None
    sheets = {path: _build_items_sheet(file_name, "JSON", lists[path]) for path in paths}
    # Reviews take precedence over the replies that are nested in them.
    paths.sort(key=lambda path: (scores[path], -path.count("."), len(lists[path])), reverse=True)
    same_depth = [path for path in paths if path.count(".") == paths[0].count(".")]
    return select_sheets(file_name, sheets, same_depth, layout.sheet)


def _is_review(item: Any) -> bool:
    """Return whether `item` is an object with a string under a name such as "text" or "review"."""
    return isinstance(item, dict) and any(
        isinstance(value, str) and is_review_name(name) for name, value in item.items()
    )


def _build_items_sheet(file_name: str, format: str, items: list[Any]) -> Sheet:
    rows = [_build_row(item, f"item {number}") for number, item in enumerate(items, 1)]
    return _build_sheet(file_name, format, lambda: rows)


def _extract_items(file_name: str, document: Any, layout: Layout) -> list[Any]:
    """Return one item for each row of a document in any common table orientation."""
    match document:
        case list():
            return document
        case {"columns": [*names], "data": [*rows]} if all(isinstance(r, list) for r in rows):
            limits.check_column_count(file_name, len(names))
            header = make_names_unique(map(str, names))
            return [dict(zip(header, row, strict=False)) for row in rows]
        case dict():
            return _extract_object_items(file_name, document, layout)
    return [document]


def _extract_object_items(file_name: str, document: dict[str, Any], layout: Layout) -> list[Any]:
    has_text = count_roles(document, layout) > 0
    text_members = [value for key, value in document.items() if count_roles([key], layout)]
    has_object_list = any(
        isinstance(value, list) and value and isinstance(value[0], dict)
        for value in text_members or document.values()
    )
    if has_object_list or not all(isinstance(value, dict | list) for value in document.values()):
        return [document]
    members = {k: v if isinstance(v, dict) else dict(enumerate(v)) for k, v in document.items()}
    if has_text or any(isinstance(value, list) for value in document.values()):  # column-oriented
        limits.check_column_count(file_name, len(members))
        rows: dict[Any, dict[str, Any]] = {}
        for name, column in members.items():
            for key, value in column.items():
                rows.setdefault(key, {} if rows else dict.fromkeys(members))[name] = value
        return list(rows.values())
    return [{"key": key} | row for key, row in members.items()]


def _build_row(item: Any, location: str) -> RawRow:
    if isinstance(item, str):
        return RawRow({"text": item})
    if not isinstance(item, dict | None):
        return RawRow({}, f"{location} is not a JSON object")
    return RawRow({key or "unnamed": value for key, value in (item or {}).items()})


def _build_sheet(file_name: str, format: str, iter_rows: Callable[[], Iterable[RawRow]]) -> Sheet:
    """Build a sheet whose header is the union of all rows' keys."""
    header: dict[str, Any] = {}
    first_error = ""
    for row_count, row in enumerate(iter_rows(), 1):
        header |= row.cells
        first_error = first_error or row.error_message
        limits.check_limit(file_name, row_count, limits.MAX_ROWS, "rows")
        limits.check_column_count(file_name, len(header))
    if not header:
        raise InputError(
            f"{file_name}: {first_error or 'there are no rows'}. "
            'Each row must be an object such as {"text": "…"}.',
            code="malformed_file",
            file=file_name,
        )

    def iter_nonempty_rows() -> Iterator[RawRow]:
        for row in iter_rows():
            if row.error_message or not all(map(is_blank, row.cells.values())):
                yield row

    return Sheet(format, list(header), iter_nonempty_rows)


def _iter_dualgcn_rows(items: list[Any]) -> Iterator[RawRow]:
    for item_number, item in enumerate(items, 1):
        text = ""
        try:
            tokens = JoinedTokens(item["token"])
            text = tokens.text
            mentions = [
                Mention(
                    *tokens.get_span(
                        parse_index("from", term["from"]), parse_index("to", term["to"])
                    ),
                    term.get("polarity"),
                )
                for term in item["aspects"]
            ]
            yield from iter_term_rows(Example(text, tuple(mentions)))
        except (TypeError, LookupError, ValueError):
            yield RawRow({"text": text}, f"item {item_number} has invalid tokens or aspects")
