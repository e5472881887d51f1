"""A command whose store ends with it cannot keep the refresh token that replaces a file's."""

import sys
from collections.abc import Iterable

from cli.files.declarations import SECTIONS, Declaration


def warn_of_refresh_tokens(declarations: Iterable[Declaration]) -> None:
    for item in declarations:
        if item.section is SECTIONS["authConfigs"] and _holds_one(item.body):
            print(
                f"warning: the auth profile {item.name} has a refreshToken. If its provider replaces that at each use, "
                "the new one is lost when this command ends; use `headrace serve`, which keeps it",
                file=sys.stderr,
            )


def _holds_one(part: object) -> bool:
    return isinstance(part, dict) and any(
        value if key in ("refreshToken", "refresh_token") else _holds_one(value) for key, value in part.items()
    )
