"""Converts from and to pandas DataFrames, and from sequences of texts."""

from collections.abc import Iterable, Iterator, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import replace
from typing import TYPE_CHECKING

from dman.data.cell_values import to_builtin
from dman.data.limits import MAX_NESTING_DEPTH
from dman.data.sheet import TERM_COLUMNS, RawRow, Sheet, make_names_unique
from dman.errors import InputError
from dman.schemas.examples import Example
from dman.schemas.labels import LABELS

if TYPE_CHECKING:
    from pandas import DataFrame


def read_texts(texts: Iterable[str | None]) -> Sheet:
    """Read a list, a Series or another ordered iterable as the column "text".

    Raises:
        InputError: `texts` is not such an iterable, or contains rows instead of texts.
    """
    from pandas import Series
    from pandas.api.types import is_list_like

    type_name = type(texts).__name__
    if is_list_like(texts) and not isinstance(texts, Mapping | AbstractSet):
        series = texts if isinstance(texts, Series) else Series([*texts], dtype=object)
        if not (row_type := next((type(item) for item in series if is_list_like(item)), None)):
            sheet = read_dataframe(series.to_frame("text"))
            return replace(sheet, format="texts", has_fixed_columns=True)
        type_name += f" of {row_type.__name__}"
    raise InputError(
        f"Expected a path, a pandas DataFrame, or a list or Series of strings, got {type_name}.",
        code="invalid_data_type",
    )


def read_dataframe(frame: "DataFrame") -> Sheet:
    """Read every row of `frame`, including empty ones."""
    names = make_names_unique(map(str, frame.columns))

    def iter_rows() -> Iterator[RawRow]:
        for row in frame.itertuples(index=False, name=None):
            try:
                yield RawRow(dict(zip(names, map(to_builtin, row), strict=True)))
            except RecursionError:
                yield RawRow({}, f"a cell is nested more than {MAX_NESTING_DEPTH} levels deep")

    return Sheet("DataFrame", names, iter_rows, frame=frame.set_axis(names, axis="columns"))


def build_examples_dataframe(
    examples: Iterable[Example], include_implicit: bool = False
) -> "DataFrame":
    """Return one row for each labeled explicit aspect and, if requested, each implicit one."""
    from pandas import DataFrame

    rows = [
        (
            e.text,
            m.category,
            *((None, None) if m.category else (m.start, m.end)),
            m.label,
            m.opinions,
        )
        for e in examples
        for m in e.mentions
        if m.label in LABELS and (include_implicit or not m.implicit)
    ]
    return DataFrame(rows, columns=[*TERM_COLUMNS, "opinions"], dtype=object)
