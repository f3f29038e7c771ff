import random
from itertools import compress

from lexloom.datasets.spans import Spans
from lexloom.datasets.splicing import repeated, rstripped, spliced


def test_spans_split_select_and_splice_as_bytes_do():
    chance = random.Random(0)
    for _ in range(300):
        data = bytes(chance.choices(b"ab \r\n\xe9", k=chance.randrange(12)))
        lines, spans = data.splitlines(keepends=True), Spans.lines_of(data)
        assert list(spans) == list(Spans.of(lines)) == lines and bytes(spans) == data
        keep = [chance.random() < 0.5 for _ in lines]
        assert bytes(spans[keep]) == b"".join(compress(lines, keep))
        columns = [rstripped(spans, drop=1), repeated(b"|", len(spans)), spans]
        assert spliced(columns) == b"".join(line[:-1].rstrip() + b"|" + line for line in lines)
