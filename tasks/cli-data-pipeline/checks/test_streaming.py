"""Streaming is shown by early output. Peak memory would punish a runtime with a lazy collector."""

import threading
import time

import pytest

pytestmark = pytest.mark.no_leftovers

ROW = b"1," + b"x" * 125 + b"\n"
ROWS_IN_A_BLOCK = 2048  # a quarter of a megabyte
BLOCKS = 16
MOST_HELD = 5 * ROWS_IN_A_BLOCK  # a megabyte, and room for a buffer at each end
LONGEST_SILENCE = 10  # seconds


@pytest.mark.requirement("R7")
def test_filter_holds_back_at_most_a_megabyte(cli):
    lines = []

    def read(stream):
        while chunk := stream.read(2**16):
            lines.append(chunk.count(b"\n"))

    def reaches(count):
        seen, since = 0, time.monotonic()
        while sum(lines) < count and time.monotonic() < since + LONGEST_SILENCE:
            time.sleep(0.01)
            if len(lines) > seen:
                seen, since = len(lines), time.monotonic()
        return sum(lines) >= count

    with cli.start("filter", "--where", "id>0") as process:
        reader = threading.Thread(target=read, args=[process.stdout], daemon=True)
        reader.start()
        threading.Thread(target=process.stderr.read, daemon=True).start()
        process.write(b"id,text\n")
        for block in range(1, BLOCKS + 1):
            process.write(ROW * ROWS_IN_A_BLOCK)
            in_time = reaches(block * ROWS_IN_A_BLOCK - MOST_HELD)
            assert in_time, f"all but 1 MB of {block / 4:g} MB written, with the input still open"
        process.stdin.close()
        reader.join(60)
    assert sum(lines) == 1 + BLOCKS * ROWS_IN_A_BLOCK, "the header and every row in the end"
