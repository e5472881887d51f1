"""The lines of an FTP listing, in fsspec's form. Only MLSD has a standard; LIST imitates `ls -l` or `dir`."""

import re
from typing import Any

from headrace.errors import TaskError
from headrace.expressions.values import quote

Details = dict[str, Any]

_UNIX = re.compile(
    r"(?P<mode>[-a-z][-a-zA-Z]{9})\S* +\d+ +(?P<owner>\S+) +(?:(?P<group>\S.*?) +)??(?P<size>\d+)"
    r" +(?:\S+ +\d\d?|\d\d?\.? +\S+|\d{4}-\d\d-\d\d)(?: +\d\d?:\d\d|  +\d{4}| \d{4} ?) (?P<name>.+)"
)
_DOS = re.compile(r"\d+[-/.]\d+[-/.]\d+ +\d+:[\d:]+(?: ?[AP]M)? +(?:<[A-Z]+> +|(?P<size>\d[\d,.]*) )(?P<name>.+)")
_TOTAL = re.compile(r"\s*(\w+:? \d+)?\s*")


def read_mlsd(line: str) -> Details | None:
    """None for the folder itself and its parent."""
    text, _, name = line.partition(" ")
    facts = {key.lower(): value for key, _, value in (fact.partition("=") for fact in text.split(";"))}
    kind = facts.get("type", "").lower()
    if kind in ("cdir", "pdir"):
        return None
    return facts | {
        "name": name.rstrip("/").rpartition("/")[2],  # Some servers give the whole path.
        "type": "directory" if kind == "dir" else "file" if kind == "file" else "link" if "link" in kind else "other",
        "size": int(facts.get("size") or 0),
    }


def read_list(line: str) -> Details | None:
    """Its time is left out, since that lacks the zone, and the seconds or the year."""
    if found := _UNIX.fullmatch(line):
        kind = {"-": "file", "d": "directory", "l": "link"}.get(line[0], "other")
        return {
            "name": found["name"].partition(" -> ")[0] if kind == "link" else found["name"],
            "type": kind,
            "size": int(found["size"]),
            "permissions": found["mode"],
            "unix.owner": found["owner"],
            "unix.group": found["group"] or "",
        }
    if found := _DOS.fullmatch(line):
        size = int(re.sub("[,.]", "", found["size"] or "0"))
        return {"name": found["name"], "type": "file" if found["size"] else "directory", "size": size}
    if _TOTAL.fullmatch(line):
        return None
    raise TaskError(
        f"the FTP server lists files in an unknown form, as in {quote(line)}; set it to MLSD, Unix or DOS listings", 502
    )
