import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.data import tables
from higpt_kit.data.tables import Dialect, read_table
from higpt_kit.errors import InputError

CELLS = st.sampled_from(["x", "", "é y", "a,b", 'say "no"', "two\nlines", "three\n\nlines"])


@given(st.lists(st.lists(CELLS, max_size=5), max_size=8), st.sampled_from(["\n", "\r\n"]))
def test_every_row_is_read_mended_or_set_aside_with_its_line(tmp_path_factory, rows, newline):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=newline)
    writer.writerows([["A title"], ["a", "b", "c"]])
    kept = []
    short = []
    for row in rows:
        line = text.getvalue().count("\n") + 1
        writer.writerow(row)
        if len(row) >= 3 and any(mended := [row[0], ",".join(row[1:-1]), row[-1]]):
            kept.append((line, mended))
        elif any(row):
            short.append((line, row))
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_text(text.getvalue(), encoding="utf-8", newline="")
    table = read_table(path, ["a", "b"], dialect=Dialect(overflow="b", lenient=True))
    found = [[table.cell(name, row) for name in "abc"] for row in range(len(table))]
    assert list(zip(table.lines(np.arange(len(table))), found, strict=True)) == kept
    assert table.misshapen == short


@pytest.mark.parametrize(
    ("fault", "message"), [("1,2,3", "line 304: 3 fields"), ('1,"open', "line 304: .*Close the quote")]
)
def test_a_file_of_many_blocks_names_the_line(tmp_path, monkeypatch, fault, message):
    monkeypatch.setattr(tables, "MAX_ROW_BYTES", 256)
    (tmp_path / "long.csv").write_text('a,b\n0,"two\nlines"\n' + "1,2\n" * 300 + f"{fault}\n" + "1,2\n" * 300)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "long.csv", ["a", "b"])
