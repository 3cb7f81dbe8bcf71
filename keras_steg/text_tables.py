"""Small tables as people save them: cells split by spaces, tabs, commas or semicolons."""

import re

_CELL = re.compile(r"""[^\s,;|"']+""")


def rows(data: bytes) -> list[tuple[int, list[str]]]:
    """The number and the cells of every line that has any."""
    lines = enumerate(data.decode("utf-8-sig", errors="replace").splitlines(), 1)
    return [(number, cells) for number, line in lines if (cells := _CELL.findall(line))]


def inert_cell(text: str) -> str:
    """Text that a spreadsheet won't take for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def printable(text: str) -> str:
    """Control characters, and bytes that were not text, as their escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
