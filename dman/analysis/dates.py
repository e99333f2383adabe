"""Date detection and binning for the user's columns."""

import re

import pandas as pd

from dman.errors import InputError

_NUMERIC_DATE = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})(?!\d).*"
_MONTH_NAME = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\b"
_DATE = re.compile(
    rf"{_NUMERIC_DATE}|^(?:19|20)\d\d[./-][01]?\d(?!\d)|^(?=.*\d\d)(?=.*{_MONTH_NAME}).{{6,40}}$",
    re.I,
)
# The time and its zone are removed instead of parsed, so a timestamp stays on the day it names.
_TIME_AND_ZONE = re.compile(
    r"(?:(?:(?<=\d)T|,?\s+(?:at\s+)?)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?|(?<=\d)T\d{4,6})"
    r"(?:\s*[ap]\.?m\b\.?)?"
    rf"(?:\s*(?!{_MONTH_NAME})[a-z][a-z/_]*|\s*[+\-−]\d{{1,2}}(?::?\d\d)?|\s*[(\[].*?[)\]])*",
    re.I,
)
_DOTTED_NUMBER = r"\d+(?:\.\d+)+"
_DOTTED_DATE = r"\d\d\.\d\d\.\d\d|\d{1,2}\.\d{1,2}\.\d{4}|\d{4}\.\d\d\.\d\d"
_DATE_COLUMN_NAME = re.compile(r"(?<!up)date|datum|time|day", re.I)
_VERSION_COLUMN_NAME = re.compile(r"version|build|release|firmware|\bver\b", re.I)
_PIVOT_YEAR = 1969  # the earliest year that two digits denote, as in POSIX


class AmbiguousDateError(InputError):
    """A column's values do not determine whether the day or the month comes first."""


def is_date_column(values: pd.Series) -> bool:
    """Return whether at least 90% of the first 50 non-empty `values` are dates, not versions."""
    head = _remove_times(values[values != ""].head(50))
    if head.empty or _is_version_column(head):
        return False
    return _parse_dates(head).count() >= 0.9 * len(head)


def bin_dates(values: pd.Series, day_first: bool | None = None) -> pd.Series:
    """Bin dates by day, month, quarter or year, depending on their range.

    Args:
        values: Dates as strings.
        day_first: Whether numeric dates start with the day. None infers it from `values`.

    Returns:
        The period of each value, or "(no date)" if it does not parse.

    Raises:
        AmbiguousDateError: `day_first` is None and cannot be inferred.
    """
    texts = _remove_times(values)
    fields = texts.str.extract(_NUMERIC_DATE).dropna()
    numbers = fields.astype(int)
    if day_first is None and len(numbers):
        day_first, month_first = (numbers[0] > 12).any(), (numbers[1] > 12).any()
        if day_first == month_first and (numbers[0] != numbers[1]).any():
            example = texts[numbers.index[numbers[0] != numbers[1]][0]]
            raise AmbiguousDateError(
                f"Column {values.name!r} has ambiguous dates such as {example!r}. Specify whether "
                "the day or the month comes first.",
                code="ambiguous_dates",
                column=values.name,
                example=example,
            )
    expanded_year = ((numbers[2] - _PIVOT_YEAR) % 100 + _PIVOT_YEAR).astype(str)
    year = fields[2].where(fields[2].str.len() > 2, expanded_year)
    month, day = (numbers[index].astype(str) for index in ((1, 0) if day_first else (0, 1)))
    texts.loc[numbers.index] = year + "-" + month + "-" + day
    dates = _parse_dates(texts)
    days = (dates.max() - dates.min()).days if dates.notna().any() else 0
    frequency = "D" if days <= 45 else "M" if days <= 1100 else "Q" if days <= 3300 else "Y"
    return dates.dt.to_period(frequency).astype(str).where(dates.notna(), "(no date)")


def _remove_times(values: pd.Series) -> pd.Series:
    texts = [_TIME_AND_ZONE.sub("", value).strip() for value in values]
    return pd.Series(texts, values.index, dtype="str", name=values.name)


def _is_version_column(values: pd.Series) -> bool:
    """Decide by the column's name or, if it is uninformative, by the lack of zero padding."""
    dotted = values[values.str.fullmatch(_DOTTED_NUMBER)]
    if dotted.empty:
        return False
    name, is_padded = str(values.name), dotted.str.fullmatch(_DOTTED_DATE).all()
    if _DATE_COLUMN_NAME.search(name):  # "Version at review time" has both kinds of word
        return "version" in name.casefold() and not is_padded
    return bool(_VERSION_COLUMN_NAME.search(name)) or not is_padded


def _parse_dates(values: pd.Series) -> pd.Series:
    # Without the pattern, pandas parses "now" and "10:30" as today, and "Jan-26" as the year 1.
    texts = values.where([bool(_DATE.match(value)) for value in values])
    dates = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True).dt.tz_localize(None)
    return dates.where(dates.dt.year.between(1901, 2099))  # databases use 1900 as a null date
