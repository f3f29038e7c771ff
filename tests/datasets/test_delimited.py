import pytest
from dataset_files import batches, pairs, refusal, write, write_table

from lexloom import read_dataset

PAIRS = [("red apple", "a"), ("blue sky", "b")]
BODY = "red apple,a\nblue sky,b\n"


@pytest.fixture
def csv(tmp_path):
    return lambda content, name="data.csv": write(tmp_path / name, content)


@pytest.mark.parametrize(
    "content",
    [
        "\ufefftext,label\r\nred apple,a\r\nblue sky,b",
        "text,label\rred apple,a\rblue sky,b\r",
        "text,label\r\r\nred apple,a\r\r\nblue sky,b\r\r\n",
        "text;label\nred apple;a\nblue sky;b\n",
        "text\tlabel\nred apple\ta\nblue sky\tb\n",
        "sep=|\ntext|label\nred apple|a\nblue sky|b\n",
        '"label", "text"\n"a", "red apple"\n"b", "blue sky"\n',
        "text,label,\nred apple,a,\nblue sky,b,\n",
        "text,label\nred apple,a,\nblue sky,b,\n",
        ",text,label\n0,red apple,a\n1,blue sky,b\n",
        "\n\ntext,label\nred apple,a\n\n  \nblue sky,b\n\n",
        "Reviews\n\ntext,label\n" + BODY,
        "Description,Export of March\nOwner,me\ntext,label\n" + BODY,
        "Reviews, all of them\ntext;label\nred apple;a\nblue sky;b\n",
        "text,label\nred apple,a\n\ufefftext,label\nblue sky,b\n",
        "text,label,notes\nred apple,a\nblue sky,b,seen\n",
        "text|label\nred apple|a\nblue sky|b\n",
    ],
)
def test_tables_as_programs_write_them_all_read_alike(csv, content):
    assert pairs(csv(content)) == PAIRS
    assert read_dataset(csv(content), purpose="predict").texts == ["red apple", "blue sky"]


def test_titles_and_repeated_headers_are_counted(csv):
    data = read_dataset(csv("March\ntext,label\n" + BODY + "text,label\n" + BODY))
    assert data.skipped == {"rows above the header": 1, "repeated headers": 1}


def test_commas_in_the_texts_do_not_hide_a_semicolon_delimiter(csv):
    assert pairs(csv("one, two, three;a\nfour, five, six;b\nseven, ate, nine;a\n"))[1] == (
        "four, five, six",
        "b",
    )


def test_a_long_cell_with_line_breaks_is_one_text(csv):
    text = "a line\r\n" * 100_000
    assert pairs(csv(f'text,label\n"{text}",a\nblue,b\n')) == [(text, "a"), ("blue", "b")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("red, ripe apple,a\n", "has 3 cells"),
        ("red, ripe apple,\n", "has 3 cells"),
        ("half of a\ntext,a\n", "has 1 cell,"),
        ('"red apple,a\nblue sky,b\n', "is not closed"),
        ('"red apple,a\n"blue, sky",b\n', "is not closed"),
        ('"Red" apple,a\n', "is not closed"),
    ],
)
def test_a_row_that_does_not_fit_is_refused_with_its_line(csv, rows, cause):
    message = refusal(csv('text,label\n"two\nlines",a\nfine,b\n' + rows))
    assert "data.csv, line 5" in message
    assert cause in message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "Steps:\n1\topen the app\n2\ttap login"),
        ("a.csv", "Bayern won 2,1\nwhat a game"),
        ("a.csv", "red apple,0\nblue sky,1\na 12"),
        ("a.csv", "'@bob hi'"),
        ("a.tsv", "'=1+1"),
    ],
)
def test_a_valid_cell_is_read_as_it_is_whatever_it_looks_like(tmp_path, name, text):
    rows = [("red", "0"), ("blue", "1")] * 5 + [(text, "1")]
    assert pairs(write_table(tmp_path / name, ["text", "label"], rows)) == rows


def test_nameless_columns_are_columns_like_any_other(csv):
    (batch,) = batches(csv("label,text,,\na,fine,,\nb,red, ripe,\n"))
    assert batch.texts == ["fine", "red"]
    assert batch.columns[2] == ["", " ripe"]


def test_notes_in_unnamed_columns_are_no_part_of_the_text(csv):
    assert pairs(csv("text,label,\nx,a,\ny,a,\nz,a, check\n"))[-1] == ("z", "a")
    assert pairs(csv("label,text,\na,x,2020\nb,y,2021\n")) == [("x", "a"), ("y", "b")]


def test_two_columns_with_meaningless_names_are_told_apart_by_their_cells(csv):
    rows = "ham,see you soon,,,\nspam,win a prize,,,\n" * 3 + 'ham,"well, maybe",,,\n'
    assert pairs(csv("v1,v2,,,\n" + rows))[-2:] == [("win a prize", "spam"), ("well, maybe", "ham")]


def test_tsv_takes_both_bare_quotes_and_quoted_cells(csv):
    texts = ['"Red" apple', '"It begins', "goes on", 'and ends"', '"never closed', "last"]
    content = "label\ttext\n" + "".join(f"a\t{text}\n" for text in texts)
    assert read_dataset(csv(content, "data.tsv")).texts == texts
    quoted = 'label\ttext\na\t"two\nlines, ""quoted"""\n'
    assert read_dataset(csv(quoted, "data.tsv")).texts == ['two\nlines, "quoted"']


@pytest.mark.parametrize("start", ['text\tlabel\n"two\nlines"\ta\n', '"text"\t"label"\n\n\n'])
def test_tsv_that_relies_on_quoting_is_held_to_its_rules(csv, start, monkeypatch):
    monkeypatch.setattr("lexloom.datasets.streams.CHUNK_BYTES", 64)
    path = csv(start + "red\ta\n" * 300 + '"blue" sky\tb\n', "a.tsv")
    assert "line 304: a quote opens here" in refusal(path)


def test_a_bare_quote_far_down_a_tsv_file_swallows_nothing(csv):
    content = "text\tlabel\n" + "red\ta\n" * 20_000 + '"blue\tb\n' + "red\ta\n" * 40_000
    assert len(read_dataset(csv(content, "data.tsv"))) == 60_001


def test_a_blank_line_is_a_record_only_in_a_table_of_one_column(csv):
    assert read_dataset(csv("text\nx\n\ntext\n"), purpose="predict").texts == ["x", "", "text"]
    assert read_dataset(csv("id,text\n\n,\n1,x\n"), purpose="predict").texts == ["", "x"]


def test_bare_delimiters_are_records_only_above_the_last_filled_row(csv):
    data = read_dataset(csv("id,text\n" + ("1,x\n" + ",\n" * 40_000) * 2), purpose="predict")
    assert data.texts == ["x", *[""] * 40_000, "x"]
    assert data.skipped == {"empty rows below the table": 40_000}


def test_a_tsv_file_without_tabs_has_another_delimiter_or_one_column(csv):
    assert pairs(csv("text,label\n" + BODY, "a.tsv")) == PAIRS
    assert read_dataset(csv('text\n"a" b,c\nd;e\n', "a.tsv")).texts == ['"a" b,c', "d;e"]


@pytest.mark.parametrize("body", [BODY, "a,red apple\nb,blue sky\n"])
def test_two_columns_without_a_header_lose_no_row(csv, body):
    assert pairs(csv(body * 3)) == PAIRS * 3
    assert "no header" in read_dataset(csv(body * 3)).summary()


def test_a_label_that_reads_like_a_column_name_is_not_a_header(csv):
    content = "question,how are you\ncomment,very nice day\nquestion,who is that\n"
    assert pairs(csv(content))[0] == ("how are you", "question")


def test_a_first_row_that_could_be_either_needs_the_header_option(csv):
    path = csv(BODY)
    assert "--no-header" in refusal(path)
    assert pairs(path, header=False, text_column=1, label_column=2) == PAIRS
    assert pairs(path, header=True, text_column=1, label_column=2) == PAIRS[1:]


def test_unknown_names_above_numbers_are_a_header(csv):
    path = csv("Satz,Note\nrot,1\nblau,2\n")
    assert pairs(path, text_column=1, label_column=2) == [("rot", "1"), ("blau", "2")]
    assert "--text-column" in refusal(path)


def test_ids_are_not_taken_for_labels(csv):
    assert read_dataset(csv("1,red apple\n2,blue sky\n")).labels is None


def test_a_list_as_pandas_writes_it_is_several_labels(csv):
    content = "text,label\nx,\"['a', 'b']\"\ny,['c' 'd']\nz,[]\nw,[misc]\n"
    assert read_dataset(csv(content)).labels == [["a", "b"], ["c", "d"], [], ["[misc]"]]


def test_batches_carry_each_record_as_it_was_written(csv):
    lines = [b'1,"two\r\nlines"\r\n', b'2,"quoted"\n', b"3,last"]
    (batch,) = batches(csv(b"id,text\n" + b"".join(lines)))
    assert (batch.style.header_line, list(batch.lines), batch.numbers) == (
        b"id,text\n",
        lines,
        [2, 4, 5],
    )
