"""A table file of any format to a Sheet."""

import io
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np

from edgesvm.data.schema import listed
from edgesvm.data.sheet import Sheet, build_sheet, check_size, memory_sheet
from edgesvm.data.text import DelimitedText, join_blocks, open_text, require_layout, squared
from edgesvm.errors import DataError
from edgesvm.files import StrPath

Paths = StrPath | Sequence[StrPath]

_LIBSVM_LINE = re.compile(r"[+-]?[\d.]+(\s+\d+:[-+\d.eE]+)+")
_REFUSED = {
    ".xls": "Save it as xlsx or CSV.",
    ".ods": "Save it as xlsx or CSV.",
    ".zip": "Unpack it first.",
    ".json": "Save it as CSV.",
    ".pkl": "Loading a pickle can run code, so save the table as CSV, Parquet or NPZ.",
    **dict.fromkeys(
        (".wav", ".mat", ".npy"), "It is a recording, which needs a model trained with --window."
    ),
    ".esvm": "It is a model; check the order of the arguments.",
}


def as_paths(paths: Paths) -> list[Path]:
    found = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
    if not found:
        raise DataError("No data was given. Name at least one file.")
    for path in found:
        if not path.exists():
            raise DataError(f"{path} does not exist. Check the path; only local files are read.")
    return found


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Libraries raise all kinds of errors on a damaged file; the user gets one that names it."""
    try:
        yield
    except (DataError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise DataError(
            f"{path} cannot be read: {cause}. Check that it is whole, or save it as CSV."
        ) from error


def read_sheet(path: Path, known: Collection[str] = ()) -> Sheet:
    """`known` are column names to expect, which help to tell a header from a row."""
    suffix = path.suffix.lower()
    if suffix in _REFUSED:
        raise DataError(f"{path} is not in a table format that edgesvm reads. {_REFUSED[suffix]}")
    with reading(path):
        if suffix in (".xlsx", ".xlsm"):
            sheet = _read_workbook(path, known)
        elif suffix in (".parquet", ".pq"):
            sheet = _read_parquet(path)
        elif suffix == ".npz":
            sheet = _read_npz(path)
        else:
            with open_text(path, whole=True) as stream:
                sheet = _read_text(str(path), stream, known)
    if len(sheet) == 0:
        raise DataError(f"{path} has no rows of data. Check that it is the right file and was saved whole.")
    return sheet


def _read_text(source: str, stream: IO[str], known: Collection[str]) -> Sheet:
    content = (line.partition("#")[0].strip() for line in stream if not line.startswith("%"))
    opening = list(islice(filter(None, content), 5))
    stream.seek(0)
    if opening and opening[0].lower().startswith("@relation"):
        return _read_arff(source, stream)
    if any(map(_LIBSVM_LINE.fullmatch, opening)):
        return _read_libsvm(source, stream)
    text = DelimitedText(source, stream, known)
    return join_blocks(source, text.blocks(), text.layout)


def _read_arff(source: str, stream: IO[str]) -> Sheet:
    from scipy.io import arff

    rows, header = arff.loadarff(stream)
    return build_sheet(source, [name.strip("'\"") for name in header], [rows[name].copy() for name in header])


def _read_libsvm(source: str, stream: IO[str]) -> Sheet:
    from sklearn.datasets import load_svmlight_file

    # Columns are named by the file's own indices, so that files which lack an index still line up.
    X, y = load_svmlight_file(io.BytesIO(stream.read().encode()), zero_based=True)
    check_size(source, *X.shape)
    indices = range(0 if (X.indices == 0).any() else 1, X.shape[1])
    dense = X.toarray()
    names = [*(f"f{index}" for index in indices), "label"]
    return build_sheet(source, names, [*(dense[:, index] for index in indices), y], sparse=True)


def _read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    with path.open("rb") as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        check_size(str(path), file.metadata.num_rows, file.metadata.num_columns)
        table = file.read([name for name in file.schema_arrow.names if not name.startswith("__index_level_")])
    return build_sheet(str(path), table.column_names, table.columns)


def _read_npz(path: Path) -> Sheet:
    with np.load(path, allow_pickle=False) as archive:
        arrays = {name: archive[name] for name in archive.files}
    names = arrays.pop("feature_names", None)
    vectors = {name: a.ravel() for name, a in arrays.items() if a.ndim == 1 or a.shape[1:] == (1,)}
    matrices = [array for name, array in arrays.items() if name not in vectors and array.ndim > 0]
    lengths = {len(array) for array in [*matrices, *vectors.values()]}
    if len(matrices) > 1 or len(lengths) != 1:
        raise DataError(
            f"{path} holds {listed(arrays)}, not one table. Save it with np.savez(path, X=X, y=y)."
        )
    columns = memory_sheet(matrices[0], names).columns if matrices else {}
    labels = ["label" if name.lower() in ("y", "labels", "arr_1") else name for name in vectors]
    sheet = build_sheet(str(path), [*columns, *labels], [*columns.values(), *vectors.values()])
    return replace(sheet, has_header=names is not None or not matrices)


def _read_workbook(path: Path, known: Collection[str]) -> Sheet:
    import openpyxl

    pages = {}
    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles, not values
        for page in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            page.reset_dimensions()
            pages[page.title] = [["" if cell is None else str(cell) for cell in row] for row in page.values]
    filled = {title: sum(bool(cell) for row in rows for cell in row) for title, rows in pages.items()}
    title = max(filled, key=filled.__getitem__)
    width = max(map(len, pages[title]), default=0)
    check_size(str(path), len(pages[title]), width)
    rows = [row + [""] * (width - len(row)) for row in pages[title]]
    layout = require_layout(str(path), rows, ",", known)
    block = squared(str(path), list(enumerate(rows, 1))[layout.start :], layout, ends_file=False)
    sheet = join_blocks(str(path), [block], layout)
    if others := [other for other, count in filled.items() if count and other != title]:
        note = f"{path}: read the fullest sheet, {title!r}, and not {listed(others)}."
        return replace(sheet, notes=(*sheet.notes, note))
    return sheet
