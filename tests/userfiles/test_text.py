import codecs
import os

import pytest

from pytest_retort.userfiles.text import read_text
from tests.support.userfiles import refusal, write

TEXT = "name: ação – café\nnext: 1\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_is_the_same_however_it_was_saved(tmp_path, encoding, ending):
    write(tmp_path, {"f": TEXT.replace("\n", ending).encode(encoding)})
    assert read_text(tmp_path / "f") == TEXT


@pytest.mark.parametrize(
    "data",
    [
        "a: 1\nname: привет".encode("cp1251"),
        "a: é\nname: ".encode() + "é".encode("cp1252"),
        codecs.BOM_UTF16_LE + b"a\0\n\0b",
    ],
    ids=["another script", "two encodings", "cut off"],
)
def test_an_encoding_that_would_be_a_guess_is_refused(tmp_path, data):
    error = refusal(read_text, write(tmp_path, {"f": data}) / "f")
    assert (error.place.line, error.cure) == (2, "Save it as plain text in UTF-8.")


def test_what_is_no_text_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    write(tmp_path, {"book.xlsx": b"PK\3\4\24\0 some more bytes", "big": "x" * 11})
    assert "not a file" in refusal(read_text, tmp_path / "fifo").problem
    assert "not a text file" in refusal(read_text, tmp_path / "book.xlsx").problem
    assert "No such file" in refusal(read_text, tmp_path / "absent").problem
    assert "limit" in refusal(read_text, tmp_path / "big", max_bytes=10).problem
