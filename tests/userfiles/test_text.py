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
    ("text", "encoding", "said"),
    [
        ("prompt: Dodaj książkę", "cp1250", "read as Windows-1250"),
        ("a: 1\nname: привет", "cp1251", "read as Windows-1251"),
        ("name: Größe", "cp1252", "read as Windows-1252"),
        ("name: Größe", "utf-16-be", None),
        ("a: ~{ab~} +AGE-", "ascii", None),
        pytest.param("a" * 300_000 + "é", "utf-8", None, id="an accent far down"),
    ],
)
def test_an_encoding_is_named_unless_it_is_unicode(tmp_path, capsys, text, encoding, said):
    assert read_text(write(tmp_path, {"f": text.encode(encoding)}) / "f") == text
    printed = capsys.readouterr().err
    assert said in printed if said else printed == ""


@pytest.mark.parametrize(
    "data",
    [
        "a: é\nname: ".encode() + "é".encode("cp1252"),
        codecs.BOM_UTF16_LE + b"a\0\n\0b",
    ],
    ids=["two encodings", "cut off"],
)
def test_an_encoding_that_breaks_off_is_refused(tmp_path, data):
    error = refusal(read_text, write(tmp_path, {"f": data}) / "f")
    assert (error.place.line, error.cure) == (2, "Save it as plain text in UTF-8.")


def test_what_is_no_text_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    write(tmp_path, {"book.xlsx": b"PK\3\4\24\0 some more bytes", "big": "x" * 11})
    assert "not a file" in refusal(read_text, tmp_path / "fifo").problem
    assert "not a text file" in refusal(read_text, tmp_path / "book.xlsx").problem
    assert "No such file" in refusal(read_text, tmp_path / "absent").problem
    assert "limit" in refusal(read_text, tmp_path / "big", max_bytes=10).problem
