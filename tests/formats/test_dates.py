from datetime import UTC, datetime

import pytest

from streamer.formats.reading import BadFile
from tests.formats.reading import read

MOMENT = datetime(2024, 3, 14, 17, 30, tzinfo=UTC).timestamp()


def dated(*cells, **options):
    return read("item,worker,label,time\n" + "".join(f'i,w,a,"{c}"\n' for c in cells), **options)


def months(*cells, **options):
    return [datetime.fromtimestamp(x.time, UTC).month for x in dated(*cells, **options).labels]


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-14T17:30:00Z",
        "2024-03-14 17:30",
        "2024-03-14T19:30:00+02:00",
        "2024-03-14 17:30:00 UTC",
        "2024/03/14 17:30:00",
        "20240314173000",
        "14.03.2024 17:30",
        "14/3/24 17:30:00",
        "3/14/2024 5:30 PM",
        "14 Mar 2024 17:30",
        "14-Mar-24 17:30",
        "March 14, 2024 5:30pm",
        "Thu Mar 14 10:30:00 PDT 2024",
        "Thu Mar 14 2024 18:30:00 GMT+0100 (Central European Time)",
        "45365.7291666667",
        "45365,7291666667",
        "1710437400",
        "1710437400.0",
        "1710437400000",
    ],
)
def test_every_spelling_gives_the_same_moment(spelling):
    assert [label.time for label in dated(spelling).labels] == [MOMENT]


def test_a_counter_that_passes_through_a_spreadsheet_s_day_numbers_stays_seconds():
    assert [label.time for label in dated("45365", "7").labels] == [45365, 7]
    assert "day numbers" in dated("45365", "45366").how


def test_one_clear_date_settles_the_order_for_the_rows_before_it():
    assert months("01/02/2024", "13/02/2024") == [2, 2]
    assert months("01/02/2024", "02/13/2024") == [1, 2]


def test_dates_that_fit_either_order_need_the_flag():
    with pytest.raises(BadFile, match=r"01/02/2024 could have.*--dates"):
        dated("01/02/2024", "03/04/2024")
    assert months("01/02/2024", dates="dmy") == [2]
    assert months("01/02/2024", dates="mdy") == [1]


def test_a_file_with_both_orders_is_refused():
    with pytest.raises(BadFile, match="13/02/2024 has the day first and 02/13/2024 the month"):
        dated("13/02/2024", "02/13/2024")


@pytest.mark.parametrize(
    "cell", ["soon", "17:30", "March", "2024-02-30", "2024-13-01", "14 Mar 2024 17:30 IST", "-5"]
)
def test_a_time_is_never_completed_by_a_guess(cell):
    found = dated(cell)
    assert [(x.label, x.time) for x in found.labels] == [("a", None)]
    assert "line 2: time" in found.warnings
