"""Text that stays on one line where it fits, and is otherwise broken and indented, from the outside in."""

from dataclasses import dataclass

_WIDTH = 100
_INDENT = "  "


@dataclass(frozen=True)
class Break:
    flat: str = ""  # What stands here while the group is on one line.
    closes: bool = False  # The next line is indented as the group's first is.


class Group:
    def __init__(self, *parts: "Text | Break") -> None:
        self.parts = parts
        self.width: int = sum(len(part.flat) if isinstance(part, Break) else width_of(part) for part in parts)


Text = str | Group


def width_of(text: Text) -> int:
    return len(text) if isinstance(text, str) else text.width


def bracketed(opening: str, items: list[Text], closing: str) -> Text:
    parts: list[Text | Break] = []
    for item in items:
        parts += [",", Break(" "), item] if parts else [Break(), item]
    return Group(opening, *parts, Break(closes=True), closing) if items else opening + closing


def render(text: Text) -> str:
    pieces: list[str] = []
    column = 0

    def write(text: Text, depth: int) -> None:
        nonlocal column
        if isinstance(text, str):
            pieces.append(text)
            column += len(text)
            return
        fits, inner = column + text.width <= _WIDTH, depth
        for part in text.parts:
            if not isinstance(part, Break):
                write(part, inner)
            elif fits:
                write(part.flat, inner)
            else:
                inner = depth + (not part.closes)
                pieces.append("\n" + _INDENT * inner)
                column = len(_INDENT) * inner

    write(text, 0)
    return "".join(pieces)
