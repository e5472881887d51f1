"""Masks the parameters of stored events and scheduled tasks."""

from typing import Any

from headrace.security.masking import is_mask, masks
from headrace.store.versions import Versions

Row = dict[str, Any]


async def mask_parameters(versions: Versions, rows: list[Row], integration_key: str) -> list[Row]:
    """By the version now published, which may be newer than the rows."""
    plans = {name: await versions.find_published(name) for name in {row[integration_key] for row in rows}}
    for row in rows:
        if published := plans[row[integration_key]]:
            clear = {name: value for name, value in row["parameters"].items() if not is_mask(value)}
            row["parameters"] |= masks(clear, published.plan)
    return rows
