"""CSV to objects and back."""

import csv
import io
from collections import Counter
from itertools import zip_longest
from typing import Any

from headrace import limits
from headrace.expressions.values import json_text, quote

csv.field_size_limit(limits.VALUE_BYTES)


def parse(text: str, delimiter: str, overwrite_duplicates: bool) -> list[dict[str, str]]:
    reader = csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""), delimiter=delimiter, strict=True)
    rows = filter(None, reader)
    headers = next(rows, [])
    if not overwrite_duplicates:
        headers = _numbered(headers)
    objects = []
    for row in rows:
        if len(row) > len(headers):
            raise ValueError(f"line {reader.line_num} of the CSV has {len(row)} fields, its header {len(headers)}")
        objects.append(dict(zip_longest(headers, row, fillvalue="")))
    return objects


def _numbered(headers: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for header in headers:
        numbered.append(f"{header}__{seen[header]}" if seen[header] else header)
        seen[header] += 1
    return numbered


def manifest(rows: list[Any], headers: Any) -> str:
    for row in rows:
        if not isinstance(row, dict):
            raise ValueError(f"each row must be an object, not {quote(row)}")
    if headers is None:
        headers = list(rows[0]) if rows else []
    if not isinstance(headers, list):
        raise ValueError(f"headers must be an array, not {quote(headers)}")
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    if headers:
        writer.writerow(headers)
        writer.writerows([_cell(row.get(header)) for header in headers] for row in rows)
    return output.getvalue()


def _cell(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json_text(value)
