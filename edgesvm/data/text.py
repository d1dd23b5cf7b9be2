"""Delimited text, read a block at a time."""

import csv
import gzip
import io
import logging
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4 import UnicodeDammit

from edgesvm.data.layout import Layout, Row, find_layout, find_separator, is_comment, split_lines
from edgesvm.data.schema import counted
from edgesvm.data.sheet import Sheet, build_sheet, check_size
from edgesvm.errors import DataError

BLOCK_CHARACTERS = 1 << 21
MAX_BYTES = 1 << 31
_HEAD_LINES = 1000
_FEWEST_HEAD_LINES = 8
_NO_DATA_OPENINGS = frozenset({"", "#", "%", "/", ";"})  # of a line that may be empty or a comment

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it takes an empty file for an undecodable one


class Block(NamedTuple):
    columns: list[pa.Array]
    lines: np.ndarray  # of each row
    comments: int = 0


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def open_text(path: Path, *, whole: bool) -> IO[str]:
    """The file as text. Its encoding is judged from all of it, or from its start to keep memory flat."""
    with open_bytes(path) as stream:
        raw = stream.read(MAX_BYTES + 1 if whole else BLOCK_CHARACTERS)
    if len(raw) > MAX_BYTES:
        raise DataError(f"{path} holds more than 2 GB of text, which is the limit. Use fewer rows.")
    end = len(raw)
    while not whole and end > BLOCK_CHARACTERS // 2 and raw[end - 1] > 127:
        end -= 4  # the sample must not stop inside a character
    decoded = UnicodeDammit(raw[:end], user_encodings=["utf-8", "cp1252"])
    if whole:
        source: IO[bytes] = io.BytesIO(decoded.markup)
    else:
        source = open_bytes(path)
        source.seek(end - len(decoded.markup))  # past a byte-order mark
    return io.TextIOWrapper(source, decoded.original_encoding, errors="replace")


class DelimitedText:
    """The layout of a text table, and then its rows."""

    def __init__(self, source: str, stream: IO[str], known: Collection[str] = ()) -> None:
        self.source, self._stream = source, stream
        opening = io.StringIO(self._read_block() + "".join(islice(stream, _FEWEST_HEAD_LINES)))
        head = list(islice(opening, _HEAD_LINES))
        if any("\0" in line for line in head[:2]):
            raise DataError(f"{source} is not a text table. Save it as CSV, xlsx, Parquet or NPZ.")
        self._separator = find_separator(head)
        reader = split_lines(head, self._separator)
        rows, ends = [], [0]
        for row in reader:
            check_size(source, 1, len(row))
            rows.append(row)
            ends.append(reader.line_num)
        self.layout = require_layout(source, rows, self._separator, known)
        self.preamble = head[: ends[self.layout.start]]
        self._pending = "".join(head[len(self.preamble) :]) + opening.read()

    def blocks(self) -> Iterator[Block]:
        done, text = len(self.preamble), self._pending
        while text:
            if (columns := self._regular_columns(text)) is not None:
                yield Block(columns, done + 1 + np.arange(len(columns[0])))
                done += len(columns[0])
                text = self._read_block()
                continue
            lines = io.StringIO(text).readlines()
            reader = split_lines(chain(lines, self._stream), self._separator)  # a quoted cell may run on
            numbered, start = [], 0
            try:
                while start < len(lines):
                    numbered.append((done + start + 1, next(reader)))
                    start = reader.line_num
            except csv.Error as error:
                raise _open_quote(self.source, done + start + 1) from error
            done += start
            text = self._read_block()
            yield squared(self.source, numbered, self.layout, ends_file=not text)
        self._stream.close()  # frees the file's bytes before the blocks are joined

    def _read_block(self) -> str:
        return self._stream.read(BLOCK_CHARACTERS) + self._stream.readline()

    def _regular_columns(self, text: str) -> list[pa.Array] | None:
        """Arrow's faster reader takes a block in which every line is one whole row of data."""
        data, quoted = text.encode(), '"' in text
        if quoted and (self._separator == " " or ' "' in text):  # Arrow sees no quote after a space
            return None
        if self._separator == " ":
            data = b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
        names = [str(column) for column in range(self.layout.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.chunk(0) for column in table.combine_chunks().columns]
        if quoted and any(pc.match_substring(column, "\n").true_count for column in columns):
            return None
        openings = pc.utf8_slice_codeunits(pc.utf8_ltrim_whitespace(columns[0]), 0, 1).unique()
        return columns if _NO_DATA_OPENINGS.isdisjoint(openings.to_pylist()) else None


def require_layout(source: str, rows: list[Row], separator: str, known: Collection[str]) -> Layout:
    layout = find_layout(rows[:_HEAD_LINES], separator, known)
    if layout is None:
        raise DataError(f"{source} has no rows of data. Check that it is the right file and was saved whole.")
    return layout


def _open_quote(source: str, line: int) -> DataError:
    return DataError(f"{source}, line {line}: a quote opens and does not close. Close or remove it.")


def squared(source: str, numbered: list[tuple[int, Row]], layout: Layout, *, ends_file: bool) -> Block:
    """Rows as columns, without empty rows and comments. A logger may stop in the middle of its last line."""
    filled = [(line, row) for line, row in numbered if "".join(row).strip()]
    kept = [(line, row) for line, row in filled if not is_comment(row)]
    for line, row in kept:
        if row[-1].endswith("\n") and ends_file and line == kept[-1][0]:
            raise _open_quote(source, line)
        if len(row) == layout.width:
            continue
        cut_short = ends_file and line == kept[-1][0]
        if "".join(row[layout.width :]).strip() or (len(row) < layout.needed and not cut_short):
            raise DataError(
                f"{source}, line {line} has {counted(len(row), 'cell')} where the other rows have "
                f"{layout.width}. Correct or delete the line, or quote a value that holds the separator."
            )
        row[:] = (row + [""] * layout.width)[: layout.width]
    columns = zip(*(row for _, row in kept), strict=True) if kept else [()] * layout.width
    lines = np.array([line for line, _ in kept], int)
    return Block([pa.array(column, pa.string()) for column in columns], lines, len(filled) - len(kept))


def join_blocks(source: str, blocks: Iterable[Block], layout: Layout) -> Sheet:
    parts: list[list[pa.Array]] = [[] for _ in range(layout.width)]
    lines, skipped = [], layout.skipped
    for columns, numbers, comments in blocks:
        skipped += comments
        lines.append(numbers)
        check_size(source, sum(map(len, lines)), layout.width)
        for part, column in zip(parts, columns, strict=True):
            part.append(column)
    joined = [pa.concat_arrays(parts.pop(0)) for _ in range(layout.width)]
    pa.default_memory_pool().release_unused()
    note = f"{source}: skipped {counted(skipped, 'line')} of titles, units or comments."
    notes = (note,) if skipped else ()
    return build_sheet(
        source, layout.names, joined, lines=np.concatenate(lines), decimal=layout.decimal, notes=notes
    )
