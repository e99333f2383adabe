import pandas as pd
import pytest

from dman import InputError
from dman.analysis.dates import bin_dates, is_date_column


def test_bin_dates_expands_two_digit_years():
    assert [*bin_dates(pd.Series(["13.12.99", "14.03.00"]))] == ["1999-12", "2000-03"]


@pytest.mark.parametrize(
    "placeholder",
    ["now", "10:30", "0001-01-01", "01/01/0001", "1900-01-01", "9999-12-31", "n/a", ""],
)
def test_bin_dates_ignores_placeholder_values(placeholder):
    bins = bin_dates(pd.Series(["2026-01-13", "2026-05-13", placeholder]))
    assert [*bins] == ["2026-01", "2026-05", "(no date)"]


def test_is_date_column_rejects_month_with_one_number():
    assert not is_date_column(pd.Series(["Jan-26", "May-26"]))


@pytest.mark.parametrize(
    "values",
    [
        ["2026-02-03", "2026-11-20T23:30:00-05:00"],
        ["2026-02-03", "2026-11-30T233000-0800"],
        ["03/02/2026", "20/11/2026"],
        ["2/3/26", "11/20/26 10:15"],
        ["03.02.2026", "20.11.2026"],
        ["3 Feb 2026", "November 20, 2026"],
    ],
)
def test_bin_dates_accepts_common_formats(values):
    assert bin_dates(pd.Series([*values, ""])).tolist() == ["2026-02", "2026-11", "(no date)"]


def test_bin_dates_requires_day_first_for_ambiguous_dates():
    dates = pd.Series(["03/02/2026", "01/11/2026"], name="when")
    with pytest.raises(InputError, match=r"'when'.*day or the month"):
        bin_dates(dates)
    assert bin_dates(dates, day_first=True).tolist() == ["2026-02", "2026-11"]


@pytest.mark.parametrize(
    ("name", "values", "is_date"),
    [
        ("app", ["4.12.10", "4.13.11"], False),
        ("app", ["2025.3.1", "2025.11.2"], False),
        ("Firmware version", ["10.11.12", "10.12.13"], False),
        ("Version at review time", ["5.13.10", "5.14.10"], False),
        ("posted", ["10.11.12", "13.12.13"], True),
        ("posted", ["1.2.2026", "13.2.2026"], True),
        ("Release date", ["1.2.26", "13.2.26"], True),
    ],
)
def test_is_date_column_rejects_version_numbers(name, values, is_date):
    assert is_date_column(pd.Series(values, name=name)) == is_date


@pytest.mark.parametrize(
    "value",
    [
        "2026/03/31 11:45:00 PM GMT+2",
        "2026/03/31 12:15:00 AM GMT-11",
        "2026/03/31 11:45:00 PM PST",
        "2026-03-31T23:45:00.123-08:00",
        "2026-03-31T00:15:00+14",
        "2026-03-31 23:45 America/Los_Angeles",
        "2026-03-31T00:15+01:00[Europe/Paris]",
        "Tue Mar 31 23:45:00 -0700 2026",
        "Tue Mar 31 2026 00:15:00 GMT+0900 (Japan Standard Time)",
        "March 31, 2026 at 11:45 p.m. AEST",
    ],
)
def test_bin_dates_keeps_named_day_in_any_time_zone(value):
    assert is_date_column(pd.Series([value]))
    assert [*bin_dates(pd.Series([value]))] == ["2026-03-31"]
