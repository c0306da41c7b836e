from pathlib import Path

import pytest

from hushgate.support.csv_reading import CsvFile, read_content


def read_table(path):
    return CsvFile(read_content(path), str(path), "utf-8-sig", lambda cell: False).table()


def saved(text):
    path = Path("table.csv")
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("top", ["\ufeffScores\r\n\r\n", "sep=~\r\nScores~~\r\n"])
def test_a_table_with_unknown_headings(separator, top):
    text = top + '~ a ~~b\r\n~~~\r\n~ "x\r\ny" ~~1\r\n~z~~2\r\n~w\r\n'
    table = read_table(saved(text.replace("~", separator)))
    assert table == (["a", "b"], [(5, ["x\r\ny", "1"]), (7, ["z", "2"]), (8, ["w", ""])])


def test_a_streamed_file_gives_the_same_rows_as_its_bytes():
    path = saved('\ufeff"sep=;"\rTitle\r\ra;b\r1,5;"x\ry"\r')
    for source in (path, path.read_bytes()):
        file = CsvFile(source, "The table", "utf-8", lambda cell: False)
        assert list(file) == [(2, ["Title"]), (4, ["a", "b"]), (5, ["1,5", "x\ry"])]
        assert (file.separator, file.header().line) == (";", 4)
