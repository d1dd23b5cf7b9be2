"""Logs of a serial port, with a terminal's stamp on each line or names among the values, as plain rows."""

import re
from collections import Counter
from dataclasses import dataclass, field

from edgesvm.data.files.layout import find_separator, sample_of

Form = tuple[str, ...]  # the texts around a line's values: ("X:", "Y:", "") for `X:0.2, Y:0.9`

_STAMP = re.compile(r"\[?((?:[\d-]{10} )?\d\d:\d\d:\d\d(?:\.\d+)?)(?:\]| ?-?>) ?")
_VALUE = re.compile(
    r"((?<![\w^.])[-+]?(?:\d*\.?\d+(?:[eE][-+]?\d+)?|(?:nan|inf|ovf)\b)"
    r"|(?:(?<=[:=])|(?<=[:=] ))[^\W\d]\w*(?=[,;|]|$))"  # or a word, as in `state: ok`
)
_PLAIN_VALUE = r"(-?\d+(?:\.\d+)?)(?![\d.eE])"
_KEY = re.compile(r"([^\W\d][\w.]*)(?: ?[\[(][^\])]*[\])])?\s*[:=]$")
_DECIMAL_COMMA = re.compile(r"[:=] ?-?\d+,\d+(?![\d.]|,-?\d)")


@dataclass(frozen=True)
class SerialLog:
    stamped: bool
    forms: list[Form]  # of the lines that make up one row; none where the values stand alone
    separator: str
    width: int
    usual: re.Pattern[str] | None = None  # of a line that is a whole row, with a group for each cell
    _started: list[list[str]] = field(default_factory=list)  # the values of the row's lines so far

    @property
    def names(self) -> list[str] | None:
        """Values that share a name, as in `Acc: 1, 2, 3`, are numbered."""
        keys: list[str] = []
        for before in (text for form in self.forms for text in form[:-1]):
            keys += _KEY.findall(before) or keys[-1:] or ["value"]
        own = [key + f"_{keys[:at].count(key) + 1}" * (keys.count(key) > 1) for at, key in enumerate(keys)]
        return ["serial time"] * self.stamped + own if own else None

    def plain(self, text: str) -> str:
        """A line for each line. One that is cut short, or is a message, becomes a comment."""
        return "".join(self._row(line) + "\n" for line in text.removesuffix("\n").split("\n")) if text else ""

    def _row(self, line: str) -> str:
        if self.usual and (found := self.usual.fullmatch(line)):  # several times faster than parting it
            return ",".join(found.groups()).replace(" ", "T")
        stamp, rest = _unstamped(line)
        if not rest:
            return ""
        cells = self._completed(rest) if self.forms else _cells(rest, self.separator)
        if len(cells) != self.width:
            return "# " + rest.replace(self.separator, "_")
        return self.separator.join([stamp or '""'] * self.stamped + cells)

    def _completed(self, text: str) -> list[str]:
        """The row's values, if this is its last line and none of the others was lost."""
        form, values = _parted(text)
        if form == self.forms[0]:
            self._started[:] = [values]
        elif [form] == self.forms[len(self._started) :][:1]:
            self._started.append(values)
        else:
            return []
        return [value for values in self._started for value in values]


def serial_log(head: list[str], samples: bool) -> SerialLog | None:
    """How a file that starts with these lines is written, if it is such a log."""
    lines = [_unstamped(line) for line in head if line.strip()]
    sample = sample_of(lines)
    stamped = 2 * sum(bool(stamp) for stamp, _ in sample) > len(sample)
    texts = [rest for _, rest in sample if rest]
    counts = Counter(_parted(text)[0] for text in texts if not _DECIMAL_COMMA.search(text))
    usual = {form for form in counts if 2 * counts[form] > max(counts.values()) and _is_named(form, samples)}
    own_clocks = len(usual) > 1 and not all(_KEY.search(form[0]) for form in usual)  # so not parts of one row
    if sum(counts[form] for form in usual) > 0.6 * len(texts) and not own_clocks:
        in_order = dict.fromkeys(_parted(rest)[0] for _, rest in lines)
        forms = [form for form in in_order if form in usual]
        example = next(text for text in texts if _parted(text)[0] in usual)
        pattern = _lines_like(example, stamped) if len(forms) == 1 else None
        return SerialLog(stamped, forms, ",", sum(len(form) - 1 for form in forms), pattern)
    if not stamped or not texts:
        return None
    separator = find_separator(texts)
    widths = Counter(len(_cells(text, separator)) for text in texts)
    return SerialLog(True, [], separator, widths.most_common(1)[0][0])


def _lines_like(text: str, stamped: bool) -> re.Pattern[str]:
    """Matches the lines that have this one's texts, with plain numbers for its values."""
    named = _PLAIN_VALUE.join(map(re.escape, _VALUE.split(text)[::2]))
    return re.compile(rf"{_STAMP.pattern * stamped}\s*{named}\s*")


def _unstamped(line: str) -> tuple[str, str]:
    found = _STAMP.match(line := line.replace('"', ""))  # a spreadsheet may have quoted the cells
    return (found[1].replace(" ", "T"), line[found.end() :].strip()) if found else ("", line.strip())


def _parted(text: str) -> tuple[Form, list[str]]:
    parts = _VALUE.split(text)
    return tuple(part.strip(" \t,;") for part in parts[::2]), parts[1::2]


def _is_named(form: Form, samples: bool) -> bool:
    """Whether all values have names, but perhaps a clock before them. Samples may share one: `Acc: 1, 2`."""
    named = [bool(_KEY.search(text)) for text in form[:-1]]
    return any(named[:2]) and (samples or all(named[1:])) and {":", "-", "/"}.isdisjoint(form)


def _cells(text: str, separator: str) -> list[str]:
    return text.split() if separator == " " else text.split(separator)
