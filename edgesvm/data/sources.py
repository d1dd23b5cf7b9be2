"""Which recordings there are, and the label and group of each: from folders, manifests or single files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from edgesvm.data.dataset import identity, spelling
from edgesvm.data.formats import Paths, as_paths, read_sheet, reading
from edgesvm.data.schema import counted, listed
from edgesvm.data.sheet import LABEL_NAMES, name_key
from edgesvm.data.text import DelimitedText, open_text
from edgesvm.errors import DataError

SIGNAL_SUFFIXES = (".wav", ".mat", ".npy")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".lvm", ".gz")
SHEET_SUFFIXES = (".xlsx", ".parquet", ".npz")
_FILE_NAMES = ("file", "path", "filename", "filepath")
_MANIFEST_NAMES = (*_FILE_NAMES, *LABEL_NAMES, "group")
_NOT_DATA = re.compile(r"\.|~\$|__MACOSX|(readme|licen[cs]e|notes?)(\.\w+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    path: Path
    label: str | None = None
    group: str | None = None


def is_recordings(paths: Paths) -> bool:
    """Whether the paths can only be recordings. One text file of samples looks like a table."""
    return any(
        path.is_dir() or path.suffix.lower() in SIGNAL_SUFFIXES or _is_manifest(path)
        for path in as_paths(paths)
    )


def _is_manifest(path: Path) -> bool:
    """A table of features may have a `file` column too, but is wide."""
    if not path.is_file() or path.suffix.lower() not in TEXT_SUFFIXES:
        return False
    if "manifest" in path.name.lower():
        return True
    with reading(path), open_text(path, whole=False) as stream:
        names = DelimitedText(str(path), stream, _MANIFEST_NAMES).layout.names or []
    keys = {name_key(name) for name in names if name}
    return bool(keys & set(_FILE_NAMES)) and keys <= set(_MANIFEST_NAMES)


def find_sources(paths: Paths) -> tuple[list[Source], list[str]]:
    """The recordings in a fixed order, and notes."""
    sources: list[Source] = []
    passed_over: list[Path] = []
    for path in as_paths(paths):
        if path.is_dir():
            manifest = [child for child in path.iterdir() if child.name.lower() == "manifest.csv"]
            sources += _from_manifest(manifest[0]) if manifest else _from_folder(path, passed_over)
        else:
            sources += _from_manifest(path) if _is_manifest(path) else [Source(path)]
    note = f"Passed over {counted(len(passed_over), 'file')} of other formats: {listed(passed_over, 3)}."
    return sources, [note] if passed_over else []


def _from_folder(folder: Path, passed_over: list[Path]) -> list[Source]:
    sources = []
    for child in sorted(folder.iterdir()):
        for path in sorted(child.rglob("*")) if child.is_dir() else [child]:
            if not path.is_file() or any(map(_NOT_DATA.match, path.relative_to(folder).parts)):
                continue
            if path.suffix.lower() in SIGNAL_SUFFIXES + TEXT_SUFFIXES + SHEET_SUFFIXES:
                sources.append(Source(path, child.name if child.is_dir() else None))
            else:
                passed_over.append(path)
    if not sources:
        raise DataError(
            f"{folder} holds no recordings. Put CSV, WAV, MAT or NPY files in a subfolder for each class."
        )
    return sources


def _from_manifest(path: Path) -> list[Source]:
    sheet = read_sheet(path, _MANIFEST_NAMES)
    file_name = next(filter(None, map(sheet.find, _FILE_NAMES)), None)
    if file_name is None:
        raise DataError(
            f"{path} has no column named 'file'. A manifest starts with the line: file,label,group"
        )

    def cells(name: str | None) -> list[str]:
        return (
            [""] * len(sheet) if name is None else [cell.strip() for cell in sheet.columns[name].to_pylist()]
        )

    sources = []
    rows = zip(cells(file_name), cells(sheet.named_label()), cells(sheet.find("group")), strict=True)
    for row, (file, label, group) in enumerate(rows):
        recording = path.parent / file.replace("\\", os.sep)
        if not recording.is_file():
            raise DataError(
                f"{sheet.place(row)}: there is no file {file!r}. Paths count from the manifest's folder."
            )
        sources.append(Source(recording, spelling(label) or None, identity(group).casefold() or None))
    return sources
