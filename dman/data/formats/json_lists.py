"""Finds the lists of reviews in a JSON document, at any depth."""

from collections.abc import Iterator
from typing import Any

from dman.data.column_content import ContentType, classify_value
from dman.data.column_names import get_role_and_rank
from dman.data.columns import Layout, count_roles
from dman.data.nested_cells import flatten_cells

_INSPECTED_ITEM_COUNT = 20


def find_nested_lists(document: Any) -> dict[str, list[Any]]:
    """Collect the items of every list of objects, or of texts, that is a member of an object.

    Args:
        document: The parsed document.

    Returns:
        The items by path, such as "data.reviews". A path has no list indices, so the reviews of
        all products are one list. Each such review also gets its product's scalar members.
    """
    items_by_path: dict[str, list[Any]] = {}
    for path, item in _iter_items(document, "", {}):
        items_by_path.setdefault(path, []).append(item)
    return items_by_path


def score_items(items: list[Any], layout: Layout) -> tuple[bool, bool]:
    """Return whether the first `items` have a text member by its name, and by its content."""
    objects = [
        flatten_cells(item) if isinstance(item, dict) else {"text": item}
        for item in items[:_INSPECTED_ITEM_COUNT]
    ]
    cells = [cell for members in objects for cell in members.items() if isinstance(cell[1], str)]
    has_sentence = any(classify_value(value) == ContentType.SENTENCES for _, value in cells)
    return count_roles((name for name, _ in cells), layout) > 0, has_sentence


def _iter_items(node: Any, path: str, parent_cells: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for key, value in node.items():
            if isinstance(value, dict | list):
                yield from _iter_items(value, f"{path}.{key}" if path else key, parent_cells)
    elif isinstance(node, list) and node:
        name = path.rpartition(".")[2]
        if not (isinstance(node[0], dict) or get_role_and_rank(name)[0] == "text"):
            return
        for item in node:
            cells = {"text": item} if isinstance(item, str) else item
            if path:
                yield (
                    path,
                    cells | parent_cells if parent_cells and isinstance(cells, dict) else cells,
                )
            if isinstance(item, dict) and any(isinstance(v, dict | list) for v in item.values()):
                scalars = {
                    f"{key} ({name or 'parent'})": value
                    for key, value in item.items()
                    if not isinstance(value, dict | list)
                }
                yield from _iter_items(item, path, parent_cells | scalars)
