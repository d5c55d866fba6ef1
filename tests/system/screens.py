"""Reading what the viewers print."""
import re
import unicodedata

import pytest


def cells(text, first):
    """The cells of the first row that begins with `first`."""
    for line in text.splitlines():
        row = re.split(r"  +", line.strip())
        if " ".join(row).startswith(first):
            return row
    pytest.fail(f"no row '{first}' in\n{text}")


def assert_one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 30, text
    for line in lines:
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= 80, text
