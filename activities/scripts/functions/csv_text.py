"""CSV to objects and back."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from headrace import limits
from headrace.expressions.values import json_text, quote

csv.field_size_limit(limits.VALUE_BYTES)

_USUAL_DELIMITERS = (",", ";", "\t", "|")
_EXCEL_DECLARATION = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_ROWS_COMPARED = 20


def parse(text: str, delimiter: str, overwrite_duplicates: bool | None) -> list[dict[str, str]]:
    _check_is_character(delimiter)
    text = text.removeprefix("\ufeff")
    if "\0" in text[:4]:
        raise ValueError("the CSV starts with NUL characters, as UTF-16 does when read as UTF-8; set its Charset")
    if declaration := _EXCEL_DECLARATION.match(text):
        delimiter, text = declaration[1], text[declaration.end() :]
    else:
        _check_delimiter(text, delimiter)
    records = _records(text, delimiter, _is_spaced(text, delimiter))
    header_line, header = next(records, (0, []))
    rows = []
    for line, row in records:
        if not _is_blank(row[len(header) :]):
            raise ValueError(
                f"line {line} of the CSV has {len(row)} fields, its header {len(header)} (line {header_line}); quote"
                f" values that hold {quote(delimiter)}, and remove any title above the header"
            )
        rows.append(row + [""] * (len(header) - len(row)))
    # Spreadsheets also save empty columns.
    columns = [index for index, name in enumerate(header) if name.strip() or any(row[index].strip() for row in rows)]
    names = [header[index].strip() for index in columns]
    if overwrite_duplicates is False:
        names = _numbered(names)
    else:
        _check_are_named(names, header_line)
    if overwrite_duplicates is None:
        _check_none_is_lost(names, columns, rows)
    return [{name: row[index] for name, index in zip(names, columns, strict=True)} for row in rows]


def _records(text: str, delimiter: str, spaced: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on. Lines of nothing but spaces and delimiters are left out."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    line, width = 1, 0
    try:
        for row in reader:
            # In a file of one column, "" is how an empty value is told from an empty line.
            if not _is_blank(row) or (width == 1 and row == [""]):
                width = width or len(row)
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} of the CSV cannot be read ({error}); a quoted value must end in a quote, and have those"
            " inside it doubled"
        ) from None


def _is_spaced(text: str, delimiter: str) -> bool:
    """Whether the header is typed as `a, b, c`. The space is then no part of the values either."""
    _, header = next(_records(text, delimiter), (0, []))
    return len(header) > 1 and all(name.startswith(" ") for name in header[1:])


def _is_blank(fields: list[str]) -> bool:
    return not any(map(str.strip, fields))


def _check_is_character(delimiter: Any) -> None:
    if not isinstance(delimiter, str) or len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError(f'the delimiter must be one character, such as ";" or "\\t", not {quote(delimiter)}')


def _check_delimiter(text: str, delimiter: str) -> None:
    """Refuse a table that another delimiter splits further, which would otherwise arrive as one column."""
    if delimiter not in _USUAL_DELIMITERS:
        return
    columns = max(_first_widths(text, delimiter)[:1], default=1)
    for other in _USUAL_DELIMITERS:
        header, *rows = _first_widths(text, other) or [0]
        if header > columns and (not rows or header in rows or (columns == 1 and max(rows) > 1)):
            raise ValueError(
                f"the CSV's columns are separated by {quote(other)}, not {quote(delimiter)}; give that as the delimiter"
            )


def _first_widths(text: str, delimiter: str) -> list[int]:
    widths = []
    with suppress(ValueError):
        for _, row in islice(_records(text, delimiter), _ROWS_COMPARED):
            widths.append(len(row))
    return widths


def _check_are_named(names: list[str], line: int) -> None:
    """One column may lack a name, as a data frame's index does. A title that is padded with delimiters has more."""
    unnamed = [name for name in names if not name]
    if len(unnamed) > 1 or (unnamed and len(names) == 2 and names[0]):
        raise ValueError(
            f"the CSV's header (line {line}) has no name for {len(unnamed)} of its {len(names)} columns; remove any"
            " title above the header, or pass overwrite_duplicate_headers=false to have them numbered"
        )


def _check_none_is_lost(names: list[str], columns: list[int], rows: list[list[str]]) -> None:
    kept = dict(zip(names, columns, strict=True))
    for name, index in zip(names, columns, strict=True):
        if index != kept[name] and any(row[index] not in ("", row[kept[name]]) for row in rows):
            raise ValueError(
                f"the CSV has several columns named {quote(name)}, whose values differ; pass"
                " overwrite_duplicate_headers=false to have them numbered, or true to keep the last"
            )


def _numbered(names: list[str]) -> list[str]:
    taken, numbered = set(names), []
    seen: Counter[str] = Counter()
    for name in names:
        while seen[name] and f"{name}__{seen[name]}" in taken:
            seen[name] += 1
        numbered.append(f"{name}__{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return numbered


def manifest(rows: list[Any], headers: Any, delimiter: str) -> str:
    _check_is_character(delimiter)
    for row in rows:
        if not isinstance(row, dict):
            raise ValueError(f"each row must be an object, not {quote(row)}")
    if headers is None:
        headers = list(dict.fromkeys(key for row in rows for key in row))
    if not isinstance(headers, list):
        raise ValueError(f"headers must be an array, not {quote(headers)}")
    if not headers:
        return ""
    output = _Lines()
    writer = csv.writer(output, delimiter=delimiter)
    writer.writerow(headers)
    writer.writerows([_cell(row.get(header)) for header in headers] for row in rows)
    return output.getvalue()


class _Lines(io.StringIO):
    """Ends each row with LF. A writer that is told to do so leaves a CR in a value unquoted, before Python 3.13."""

    def write(self, row: str) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


def _cell(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json_text(value)
