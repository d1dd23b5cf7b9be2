"""Where the table lies among a file's first lines: separator, decimal mark, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from edgesvm.data.cells import NO_NUMBER, NUMBER
from edgesvm.data.sheet import LABEL_NAMES, name_key

Row = list[str]

_NUMBER = re.compile(NUMBER, re.IGNORECASE)
_COMMENT = re.compile(r"\s*(#+|%+|//|;)")
_UNIT = re.compile(
    r"|-|[\[(].*[\])]|.*[/°%²].*|[munkµμM]?(s|g|m|V|A|W|Hz|N|Nm|Pa)|[CFKG]|(?i:rpm|dB|bar|deg ?[CF]?|sec|units?)"
)


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    start: int  # index of the first row of data
    width: int
    needed: int  # a row may stop short of `width`, but not of this
    decimal: str | None
    skipped: int  # rows above the data that hold something other than the names


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")))


def is_comment(row: Row) -> bool:
    """A row such as `#N/A,3,4` or `#1,3,4` is data, though it starts like a comment."""
    if not row or not (mark := _COMMENT.match(row[0])):
        return False
    others = [cell.strip() for cell in row[1:] if cell.strip()]
    coded = re.fullmatch(r"\d+|N/A|[A-Z/0]+[!?]", row[0][mark.end() :])
    return not (coded and others)


def split_lines(lines: Iterable[str], separator: str) -> Any:
    """A csv reader. A space as the separator stands for any run of spaces and tabs."""
    return csv.reader(_prepared(lines, separator), delimiter=separator, skipinitialspace=True)


def _prepared(lines: Iterable[str], separator: str) -> Iterator[str]:
    for line in lines:
        if line.startswith(("#", "%", "//")):
            line = line.replace('"', "")  # a comment's lone quote must not swallow the rows below
        yield line.strip().replace("\t", " ") + "\n" if separator == " " else line


def find_separator(lines: list[str]) -> str:
    content = [re.sub(r'"[^"]*"', "q", line).rstrip() for line in lines if line.strip(" \t\r\n,;|")]
    content = [line for line in content if not re.match(r"\s*(#|%|//)|;[^;]*$", line)] or content
    tail = content[len(content) // 2 :][-50:]
    for separator in "\t;|":
        if 2 * sum(separator in line.rstrip(separator) for line in tail) > len(tail):
            return separator
    words = [word for line in tail for word in line.split()]
    with_comma = [word for word in words if "," in word]
    if all(is_number(word) and not word.endswith(",") for word in with_comma):
        if len(words) > len(tail):
            return " "
        if with_comma and "," not in content[0] and not is_number(content[0]):
            return ";"  # one named column with decimal commas
    return ","


def find_layout(rows: list[Row], separator: str, known: Collection[str] = ()) -> Layout | None:
    """The layout of a file that starts with these rows, or None if they hold no data.

    The later rows show which columns hold numbers, and the header is a row above them with words there.
    `known` names settle it where the values cannot.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    top = max((i + 1 for i, row in enumerate(rows) if row[:1] == ["***End_of_Header***"]), default=0)
    live = [i for i in range(top, len(rows)) if any(rows[i]) and not is_comment(rows[i])]
    if not live:
        return None
    tail = [rows[i] for i in live[len(live) // 2 :][-50:]]
    width = Counter(map(len, reversed(tail))).most_common(1)[0][0]
    columns = [[row[c] for row in tail if c < len(row) and row[c]] for c in range(width)]
    used = [c for c, cells in enumerate(columns) if 2 * len(cells) >= len(tail)]
    numeric = [c for c in used if _mostly_numbers(columns[c])]
    keys = {name_key(name) for name in (*LABEL_NAMES, *known)}

    def is_wide(row: Row) -> bool:
        return 2 * sum(c < len(row) and bool(row[c]) for c in used) > len(used)

    def is_data(row: Row) -> bool:
        cells = [row[c] for c in numeric if c < len(row)]
        numbers = sum(map(is_number, cells))
        gaps = sum(cell.lower() in NO_NUMBER for cell in cells)
        return numbers > 0 and 2 * (numbers + gaps) > len(numeric) and is_wide(row)

    if numeric:
        first = next((n for n, i in enumerate(live) if is_data(rows[i])), len(live))
        # Lines such as "Rate,200" pass for data in a narrow table; the header below them gives them away.
        for n, i in enumerate(live[: min(first + 30, len(live) // 2)]):
            if n > first and is_wide(rows[i]) and _all_words(rows[i], numeric):
                opening = [rows[j] for j in live[first:n]]
                if not any(
                    is_number(row[0])
                    or all(is_number(row[c]) for c in numeric if c < len(row))
                    and 0 not in numeric
                    and len(used) > 2
                    for row in opening
                ):
                    first = n + 1
        above = [i for i in live[:first] if is_wide(rows[i]) and not is_data(rows[i])]
        above = [i for i in above if any(c < len(rows[i]) and _is_word(rows[i][c]) for c in numeric)]
        if first < len(live) and _names_by_number(rows[live[first]], keys, tail):
            above, first = [live[first]], first + 1
    else:
        first = next((n for n, i in enumerate(live) if is_wide(rows[i])), 0)
        below = [rows[i] for i in live[first + 1 :]]
        above = [live[first]] if _names_text_columns(rows[live[first]], below, keys) else []

    if above:
        header = _best_header(above, rows, keys)
        names: Row | None = rows[header]
        start = max(above) + 1
        start += (
            start < len(rows)
            and all(map(_UNIT.fullmatch, rows[start]))
            and bool(numeric)
            and _all_words(
                rows[start],
                [c for c in numeric if c < len(rows[start]) and rows[start][c] not in ("", "-")]
                or [len(rows[start])],
            )
        )
    else:
        # Rows with many gaps are data too; only what has no number where numbers belong is a title.
        while (
            first
            and len(row := rows[live[first - 1]]) == width
            and not any(_is_word(row[c]) for c in numeric)
        ):
            first -= 1
        start = live[min(first, len(live) - 1)]
        names = _commented_names(rows[:start], width)
    data = [rows[i] for i in live if i >= start]
    if not data:
        return None
    if names is not None:
        if len(names) == width - 1 and len(data) > 2 and _counts_up([row[0] for row in data]):
            names = ["", *names]  # R leaves the row numbers without a heading
        width = max(width, len(names))
        names = names + [""] * (width - len(names))
    skipped = sum(map(any, rows[:start])) - (names is not None)
    return Layout(names, start, width, max(used, default=0) + 1, _decimal_mark(data, separator), skipped)


def _is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not is_number(cell)


def _all_words(row: Row, columns: list[int]) -> bool:
    return all(c < len(row) and _is_word(row[c]) for c in columns)


def _mostly_numbers(cells: list[str]) -> bool:
    numbers = sum(map(is_number, cells))
    return numbers > 0 and numbers >= sum(map(_is_word, cells))


def _counts_up(cells: list[str]) -> bool:
    return cells == [str(number) for number in range(1, len(cells) + 1)]


def _names_by_number(row: Row, keys: set[str], tail: list[Row]) -> bool:
    """Whether a row of numbers is a header: `0,1,2,3` from pandas, or `50,100,150,label` over a spectrum."""
    filled = [cell for cell in row if cell]
    if len(filled) > 3 and filled == [str(number) for number in range(len(filled))]:
        return True
    values = {cell for other in tail for cell in other}
    return any(_is_word(cell) and name_key(cell) in keys and cell not in values for cell in filled)


def _names_text_columns(row: Row, below: list[Row], keys: set[str]) -> bool:
    """Over columns of text, names differ from each other and from the values beneath them."""
    filled = [cell for cell in row if cell]
    if len(set(filled)) < len(filled):
        return False
    if not below:
        return any(name_key(cell) in keys for cell in filled)
    repeated = sum(any(other[c : c + 1] == [cell] for other in below) for c, cell in enumerate(row) if cell)
    return 2 * repeated < len(filled)


def _best_header(candidates: list[int], rows: list[Row], keys: set[str]) -> int:
    """Of a title, headings over groups of columns, the names and their units: the names."""

    def merit(index: int) -> tuple[bool, bool, int, int]:
        cells = rows[index]
        units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells if cell) > sum(map(bool, cells))
        return not units, len(set(cells) - {""}), sum(name_key(cell) in keys for cell in cells), index  # type: ignore

    return max(candidates, key=merit)


def _commented_names(above: list[Row], width: int) -> Row | None:
    """Names in a comment just above the data, as NumPy and some loggers write them."""
    row = next((row for row in reversed(above) if any(row)), [])
    if not is_comment(row):
        return None
    names = [_COMMENT.sub("", row[0], count=1).strip(), *row[1:]]
    if len(names) == width + 1 and re.fullmatch(r"(?i)(headers?|columns?|fields?)?:?", names[0]):
        names = names[1:]
    return names if len(names) == width > 1 and not any(map(is_number, names)) else None


def _decimal_mark(rows: list[Row], separator: str) -> str | None:
    """The mark of most cells that can be read only one way; `1,234` and `1.234` cannot."""
    marked = [cell for row in rows for cell in row if "," in cell or "." in cell]
    clear: Counter[str] = Counter()
    doubtful: Counter[str] = Counter()
    for cell in marked[:20_000]:
        if found := re.fullmatch(
            r"[+\-\u2212]?(\d*|\d{1,3}(?:[., \xa0\u202f']\d{3})+)([.,])(\d+)([eE][+-]?\d+)?", cell
        ):
            either = re.fullmatch(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", cell)
            (doubtful if either else clear)[found[2]] += 1
    if clear:
        return clear.most_common(1)[0][0]
    if set(doubtful) == {","} and separator == ";":
        return ","
    return None
