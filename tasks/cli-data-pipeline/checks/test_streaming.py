"""Streaming is shown by early output. Peak memory would punish a runtime with a lazy collector."""

import threading

import pytest

ROW = b"1," + b"x" * 125 + b"\n"
ROWS_IN_A_BLOCK = 2048  # a quarter of a megabyte
MOST_BLOCKS = 64  # far more than the pipes between the check and the program can hold


@pytest.mark.requirement("R7")
def test_filter_writes_before_its_input_ends(cli):
    lines, rows_came = [], threading.Event()

    def read(stream):
        while chunk := stream.read(2**16):
            lines.append(chunk.count(b"\n"))
            if sum(lines) > 1:
                rows_came.set()

    with cli.start("filter", "--where", "id>0") as process:
        reader = threading.Thread(target=read, args=[process.stdout], daemon=True)
        reader.start()
        threading.Thread(target=process.stderr.read, daemon=True).start()
        process.write(b"id,text\n")
        blocks = 0
        while blocks < MOST_BLOCKS and not rows_came.is_set():
            process.write(ROW * ROWS_IN_A_BLOCK)
            blocks += 1
        assert rows_came.wait(2), "rows on standard output after 16 MB, with the input still open"
        process.stdin.close()
        reader.join(60)
    assert sum(lines) == 1 + blocks * ROWS_IN_A_BLOCK, "the header and every row in the end"
