"""The filter, order, paging and mask that Google's list methods share."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic.alias_generators import to_camel, to_snake

from api.wire import Json
from headrace.errors import InvalidError
from headrace.expressions.filters import Fields, parse_filter
from headrace.expressions.values import quote, to_text

Row = dict[str, Any]

_USUAL_PAGE = 50
_LARGEST_PAGE = 1_000


def text_fields(*keys: str) -> Fields:
    return {to_snake(key): (key, str) for key in keys}


def _mask_paths(mask: str) -> list[list[str]]:
    """A field mask's paths. With none, or `*`, it stands for everything and the list is empty."""
    paths = [path.strip() for path in mask.split(",") if path.strip()]
    return [] if "*" in paths else [[to_camel(to_snake(step)) for step in path.split(".")] for path in paths]


def _only(row: Any, paths: list[list[str]]) -> Any:
    if not isinstance(row, dict) or not paths or [] in paths:
        return row
    return {key: _only(value, below) for key, value in row.items() if (below := [p[1:] for p in paths if p[0] == key])}


@dataclass(frozen=True)
class _Listing:
    filter: str
    order_by: str
    page_size: int
    page_token: str
    mask: str

    def matching(self, rows: list[Row], fields: Fields) -> list[Row]:
        wanted = parse_filter(self.filter, fields)
        return [
            row for row in rows if wanted.holds({key: read(to_text(row.get(key, ""))) for key, read in fields.values()})
        ]

    def masked(self, rows: list[Row]) -> list[Row]:
        return [_only(row, _mask_paths(self.mask)) for row in rows]

    def reply(self, key: str, rows: list[Row], fields: Fields) -> Json:
        """One page of rows that are all in memory."""
        if not re.fullmatch("[0-9]{0,9}", self.page_token):
            raise InvalidError("pageToken is not one that a list gave out")
        rows, first = self._ordered(self.matching(rows, fields)), int(self.page_token or 0)
        more = {"nextPageToken": str(first + self.page_size)} if first + self.page_size < len(rows) else {}
        return Json({key: self.masked(rows[first : first + self.page_size]), **more})

    def _ordered(self, rows: list[Row]) -> list[Row]:
        """Times and numbers come newest first unless `asc` follows, which is what Google's clients rely on."""
        name, *direction = self.order_by.split() or [""]
        key = {"lastModifiedTime": "updateTime", "createdTime": "createTime"}.get(to_camel(name), to_camel(name))
        if not name:
            return rows
        if key not in ("name", "snapshotNumber", "createTime", "updateTime"):
            raise InvalidError(f"cannot order by {quote(name)}; use name, snapshot_number, create_time or update_time")
        descending = direction[0].lower() == "desc" if direction else key != "name"
        return sorted(
            rows,
            key=lambda row: int(row.get(key, 0)) if key == "snapshotNumber" else row.get(key, 0),
            reverse=descending,
        )


async def _listing(
    filter: str = "",
    order_by: Annotated[str, Query(alias="orderBy")] = "",
    page_size: Annotated[int, Query(alias="pageSize", ge=0)] = 0,
    page_token: Annotated[str, Query(alias="pageToken")] = "",
    read_mask: Annotated[str, Query(alias="readMask")] = "",
    field_mask: Annotated[str, Query(alias="fieldMask", include_in_schema=False)] = "",
) -> _Listing:
    return _Listing(filter, order_by, min(page_size or _USUAL_PAGE, _LARGEST_PAGE), page_token, read_mask or field_mask)


Listing = Annotated[_Listing, Depends(_listing)]
UpdateMask = Annotated[str, Query(alias="updateMask")]


def patched(current: Row, given: Row, mask: str) -> Row:
    """With a mask, the fields that it names are set or cleared. With none, those that are given are set."""
    paths = _mask_paths(mask) or [[key] for key in given]
    result = current
    for path in paths:
        result = _patch(result, given, path)
    return result


def _patch(current: Any, given: Any, path: list[str]) -> Any:
    if not path:
        return given
    current, given = (value if isinstance(value, dict) else {} for value in (current, given))
    changed = {**current, path[0]: _patch(current.get(path[0]), given.get(path[0]), path[1:8])}
    return {key: value for key, value in changed.items() if value is not None}
