"""Keeps parsed files from one pass over the recordings to the next, in bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from edgesvm.data.files.sheet import Sheet

Sheets = Callable[[], Iterator[Sheet]]  # the rows a block at a time, from the start at each call

ROOM = 128 << 20


@dataclass
class Store:
    """A recording is read for its columns, its scale and its samples. A set shares a store."""

    room: int = ROOM  # bytes

    def keeping(self, parse: Sheets, *, is_one_piece: bool) -> Sheets:
        """As `parse`, but once a pass has reached the end, the next takes its sheets if they had room.

        A file that `is_one_piece` is parsed to its end even by a pass that wants only the first rows.
        """
        kept: list[Sheet] = []

        def parsed() -> Iterator[Sheet]:
            held, size = [], 0
            for sheet in parse():
                size += sum(column.nbytes for column in sheet.columns.values()) + 8 * len(sheet)
                held = [*held, sheet] if size <= self.room else []
                yield sheet
            if size <= self.room and not kept:
                kept.extend(held)
                self.room -= size

        return lambda: iter(kept or (list(parsed()) if is_one_piece else parsed()))
