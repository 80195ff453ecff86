import pandas as pd
import pytest

from streamer import Policy
from streamer.formats import table
from streamer.formats.reading import BadFile
from tests.formats.reading import read

WORKERS = ["ana", "bo", "cy"]
GRID = {"p": "aab", "q": "bbb", "r": "a a", "s": "cbc", "t": "aaa", "u": "ccc", "v": "bab"}
VOTES = {
    (item, worker, label)
    for item, row in GRID.items()
    for worker, label in zip(WORKERS, row, strict=True)
    if label != " "
}
FRAME = pd.DataFrame(sorted(VOTES), columns=["item", "worker", "label"])
WIDE = FRAME.pivot(index="item", columns="worker", values="label")


def votes(text, **options):
    found = read(text, **options)
    assert not found.bad
    return set(found.votes)


@pytest.mark.parametrize("wide", [False, True])
def test_a_table_reads_the_same_either_way_round(wide):
    assert votes(WIDE.to_csv(), wide=wide) == votes(WIDE.T.to_csv(), wide=wide) == VOTES


def test_rows_are_workers_if_a_flag_or_their_names_say_so():
    sideways = WIDE.T.rename_axis(None)
    assert "--rows workers" in read(sideways.to_csv()).warnings
    assert votes(sideways.to_csv(), rows="workers") == VOTES
    assert votes(sideways.rename_axis("who").to_csv(), wide=True, worker="who") == VOTES
    raters = sideways.set_axis(["Rater 1", "Rater 2", "Rater 3"]).to_csv()
    assert {item for item, _, _ in votes(raters)} == set(GRID)


def test_an_item_that_is_alone_in_its_class_is_still_an_item():
    assert votes(WIDE.T.assign(z="zebra").to_csv(), wide=True) > VOTES


@pytest.mark.parametrize("wide", [False, True])
def test_other_columns_do_not_vote_and_the_workers_are_named(wide):
    others = {"batch": "a", "majority_vote": "a", "site": list("xxyyxyx"), "n": range(7)}
    found = read(WIDE.assign(**others).to_csv(), wide=wide)
    assert set(found.votes) == VOTES
    assert "worker = ana, bo, cy" in found.how
    assert "not taken as workers: 'site', 'n'" in found.warnings
    assert votes(WIDE.assign(model="a").to_csv(), wide=wide, ignore=("model",)) == VOTES


def test_a_table_of_anything_else_is_refused_even_with_the_flag():
    with pytest.raises(BadFile, match="no two columns with the same answers"):
        read("name,city,price\nchair,Oslo,4\nsofa,Rome,7\nlamp,Oslo,5\n", wide=True)


def test_items_that_repeat_are_named_by_another_column_or_refused():
    text = "text,guid,rater1,rater2\nHi,g1,a,a\nHi,g2,b,a\n"
    assert {item for item, _, _ in votes(text)} == {"g1", "g2"}
    with pytest.raises(BadFile, match=r"item column repeats.*--item"):
        read(text.replace("g2", "g1"), wide=True)


def test_pandas_floats_and_gaps_are_the_whole_numbers_of_the_other_columns():
    numbers = {"a": 1, "b": 2, "c": 3}
    frame = pd.DataFrame({name: WIDE[name].map(numbers) for name in WORKERS})
    want = {(item, worker, str(numbers[label])) for item, worker, label in VOTES}
    assert "1.0" in frame.to_csv()
    assert votes(frame.to_csv()) == votes(frame.to_csv(na_rep="NA")) == want
    assert ("i", "ana", "1.0") in votes("item,ana,bo\ni,1.0,1.5\nj,1.5,1.0\n")


def test_rows_without_names_are_numbered():
    want = {(str(list(GRID).index(item) + 1), worker, label) for item, worker, label in VOTES}
    assert votes(WIDE.to_csv(index=False), wide=True) == want


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("wide", [False, True])
def test_a_table_without_a_header_needs_the_flag(index, wide):
    text = WIDE.to_csv(header=False, index=index)
    with pytest.raises(BadFile, match="--wide --no-header"):
        read(text, wide=wide)
    found = votes(text, wide=True, no_header=True)
    assert (len(found), len({worker for _, worker, _ in found})) == (len(VOTES), 3)
    assert ({item for item, _, _ in found} == set(GRID)) == index


def test_a_long_table_without_a_header_has_its_columns_named_by_number():
    text = FRAME.to_csv(header=False, index=False)
    with pytest.raises(BadFile, match="--item 1"):
        read(text, no_header=True)
    assert votes(text, no_header=True, item="1", worker="2", label=("3",)) == VOTES


def test_workers_may_be_named_in_cells_beside_their_labels():
    text = "item,worker_1,label_1,worker_2,label_2\ni,ana,a,bo,b\nj,bo,a,,\n"
    assert votes(text) == {("i", "ana", "a"), ("i", "bo", "b"), ("j", "bo", "a")}


def test_amounts_that_never_repeat_are_alike_on_the_numeric_scale():
    text = "item,site,ana,bo\ni,x,1.5,2.5\nj,x,3.1,3.3\nk,y,7,8\n"
    assert len(votes(text, wide=True, policy=Policy(scale="numeric"))) == 6


def test_a_title_above_a_table_without_a_header_is_no_answer():
    text = WIDE.to_csv(header=False, index=False)
    found = read(f"March\n\n{text.replace(',', ', ')}End\n", wide=True, no_header=True)
    assert found.votes == read(text, wide=True, no_header=True).votes
    assert [line for line, _ in found.bad] == [10]


def test_a_reviewer_s_column_does_not_turn_the_table_round():
    text = "id,reviewer,ana,bo\n1,kim,x,x\n2,kim,y,y\n3,lee,x,y\n4,lee,x,x\n"
    assert read(text, wide=True).votes[:3] == [
        ("1", "ana", "x"),
        ("1", "bo", "x"),
        ("2", "ana", "y"),
    ]


def test_a_table_of_one_label_a_row_is_not_taken_as_wide():
    with pytest.raises(BadFile, match="leave out --wide"):
        read("item,worker,label\na,u,x\na,v,x\nb,u,y\nb,v,y\n", wide=True)


def test_a_form_s_responses_name_the_flag_that_reads_them():
    text = "Timestamp,Email,Is A ripe?,Is B ripe?\n1/2/2024 9:00,a@x,y,n\n1/2/2024 9:05,b@x,y,y\n"
    with pytest.raises(BadFile, match="--rows workers"):
        read(text)
    assert read(text, rows="workers").votes[1] == ("Is B ripe?", "a@x", "n")


def test_a_page_of_tasks_in_a_row_is_refused():
    text = "id,shown1,shown2,pick1,pick2\nr1,x,y,1,0\nr2,y,x,0,0\nr3,x,y,1,1\n"
    with pytest.raises(BadFile, match=r"several tasks in each row \(shown1, pick1"):
        read(text)


@pytest.mark.parametrize("odd", ["", ",a,a,a", "i,a", "Total,a,a,a"])
def test_a_large_table_reads_the_same_by_columns_as_row_by_row(odd, monkeypatch):
    rows = (f"i{n},{'ab'[n % 2]},{'ab '[n % 3]},NaN\n" for n in range(200))
    text = "item,ana,bo,cy\n" + "".join(rows) + f"{odd}\n" * bool(odd)
    by_rows = read(text)
    monkeypatch.setattr(table, "_ARROW_BYTES", 0)
    monkeypatch.setattr(table, "_FIRST_CHARS", 100)
    assert read(text) == by_rows and len(by_rows.votes) > 300
