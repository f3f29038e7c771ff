"""Labels that are read as numbers."""

import pytest

from lexloom import LexloomError, read_dataset


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_text(content, "utf-8")
        return read_dataset(tmp_path / name, purpose="scored", **options)

    return read


@pytest.mark.parametrize(
    ("name", "content", "numbers"),
    [
        ("a.csv", "text,score\na,4\nb,4.0\nc, 4 \nd,0\ne,−.5\nf,+1E3\n", [4, 4, 4, 0, -0.5, 1000]),
        ("a.csv", "text;Rating\na;3,5\nb;3.5\nc;-0,25\n", [3.5, 3.5, -0.25]),
        ("a.csv", "a good one;3,5\na bad one;1,25\nso so it was;3,5\n", [3.5, 1.25, 3.5]),
        ("a.csv", "good; very good,5\nbad; very bad,1\nfine; in 2019,5\n", [5, 1, 5]),
        ("a.csv", "id,label,text,score\n1,good,a,2\n", [2]),
        ("a.csv", "a long text,1.5\nanother long text,1.5\nand a third,2\n", [1.5, 1.5, 2]),
        ("a.jsonl", '{"text": "a", "score": 0}\n{"text": "b", "score": "2.5"}\n', [0, 2.5]),
        ("a.txt", "__label__4 a\n__label__0.5 b\n", [4, 0.5]),
    ],
)
def test_numbers_are_read_as_people_save_them(name, content, numbers, read):
    assert read(name, content).labels == numbers


def test_an_empty_cell_is_skipped_and_counted(read):
    data = read("a.csv", "text,score\na,\nb,0\nc, \n")
    assert (data.texts, data.labels, data.skipped) == (["b"], [0], {"rows without a score": 2})
    with pytest.raises(LexloomError, match="has a score"):
        read("a.jsonl", '{"text": "a", "score": null}\n')


@pytest.mark.parametrize("cell", ["NA", "nan", "inf", "4/5", '"3,5"', "1_000", "1e99", "4 5", "-"])
def test_any_other_cell_is_refused_with_its_place(cell, read):
    with pytest.raises(LexloomError, match=r"a\.csv, line 3: the score"):
        read("a.csv", f"text,score\na,1\nb,{cell}\n")


def test_a_mark_that_may_separate_thousands_is_refused_unless_a_cell_shows_it_does_not(read):
    for first, other in ("1.250", "990"), ("1,026", "990"), ("2.400", "12,5"):
        with pytest.raises(LexloomError, match=r"line 2: the mark in .* may separate thousands"):
            read("a.csv", f"text;score\na;{first}\nb;{other}\n")
    assert read("a.csv", "text;score\na;1,250\nb;990\nc;2,5\n").labels == [1.25, 990, 2.5]
    assert read("a.csv", "text;score\na;1,250\nb;3\n").labels == [1.25, 3]


@pytest.mark.parametrize("value", ["true", "[4]", '{"stars": 4}'])
def test_json_values_of_other_types_are_no_numbers(value, read):
    with pytest.raises(LexloomError, match="line 1: the score"):
        read("a.jsonl", f'{{"text": "a", "score": {value}}}\n')


def test_the_scores_are_one_column(read):
    assert read("a.csv", "text,x,y\na,1,2\n", label_column="y").labels == [2]
    for columns in None, ["x", "y"]:
        with pytest.raises(LexloomError, match="--label-column"):
            read("a.csv", "text,x,y\na,1,2\n", label_column=columns)
