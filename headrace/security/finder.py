"""Finds secret texts inside other text: as they are, escaped, in base64, or cut short.

Time grows with the sum of the secrets and the text, and not with their product.
"""

import base64
import html
import json
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain
from urllib.parse import unquote

Span = tuple[int, int]

SHORTEST = 3  # A secret of just this length is found only as a word of its own.
_PIECE = 24  # A longer secret is found by any piece of this length, so a part of it is found too.
_MOST_PIECES = 200_000
_QUOTED = 240  # An error quotes about so much of a value's start.
_SHORTEST_AT_A_CUT = 4
_CUT_WITHOUT_A_MARK = 1_000  # An error holds so much of a reply.
_LAYERS = 4  # Of escapes within escapes.

_CUT = re.compile(r" ?\.\.\. ?")
_HALF_AN_ESCAPE = re.compile(r"[\\%&\x80-\xff\ud800-\udbff\ufffd][\\%#\w]{0,8}\Z")
_ESCAPE = re.compile(
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\[\\\"'/bfnrt]"
    r"|%[c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3}|%[0-9a-fA-F]{2}"
    r"|&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
)


class Finder:
    def __init__(self, secrets: Iterable[str]) -> None:
        texts = {text for text in secrets if len(text) >= SHORTEST}
        self._forms = sorted(form for form in {_fold(form) for text in texts for form in _forms(text)} if form.strip())
        stride = max(_PIECE, sum(map(len, self._forms)) // _MOST_PIECES)
        self._pieces = {
            form[offset : offset + _PIECE]: (form, offset) for form in self._forms for offset in _offsets(form, stride)
        }
        lengths = defaultdict(set)
        for piece in self._pieces:
            lengths[piece[:SHORTEST]].add(len(piece))
        self._lengths = {head: sorted(found, reverse=True) for head, found in lengths.items()}
        # Lets the regex engine skip most of a text.
        classes = (f"[{re.escape(''.join(set(letters)))}]" for letters in zip(*lengths, strict=True))
        self._may_begin = re.compile("".join(classes))

    def replace(self, text: str, mask: str) -> str:
        if not self._pieces or len(text) < SHORTEST:
            return text
        parts: list[str] = []
        done = 0
        for start, end in sorted(self._in_layers(text, _LAYERS, len(text) >= _CUT_WITHOUT_A_MARK)):
            if start > done or not parts:
                parts += [text[done:start], mask]
            done = max(done, end)
        return "".join([*parts, text[done:]]) if parts else text

    def _in_layers(self, text: str, layers: int, may_end_cut: bool) -> list[Span]:
        """Unescaping the text finds every way to escape a secret, where escaping the secret would have to list them."""
        folded = _fold(text)
        spans = [*self._whole_or_in_part(folded), *self._at_cuts(folded, may_end_cut)]
        if (
            layers
            and (plainer := _unescape(text)) != text
            and (inner := self._in_layers(plainer, layers - 1, may_end_cut))
        ):
            spans += _before_unescaping(text, inner)
        return spans

    def _whole_or_in_part(self, text: str) -> Iterator[Span]:
        position = covered = 0
        while candidate := self._may_begin.search(text, position):
            at = candidate.start()
            position = at + 1
            for length in self._lengths.get(candidate[0], ()):
                if (found := self._pieces.get(piece := text[at : at + length])) is None:
                    continue
                start, end = at, at + len(piece)
                form, offset = found
                if len(form) > _PIECE:
                    room = max(min(offset, at - covered), 0)
                    start -= _in_common(text[at - room : at][::-1], 0, form[offset - room : offset][::-1], 0)
                    end += _in_common(text, end, form, offset + _PIECE)
                if len(form) > SHORTEST or _is_a_word(text, start, end):
                    yield start, end
                    position, covered = max(position, end - _PIECE + 1), max(covered, end)
                    break

    def _at_cuts(self, text: str, may_end_cut: bool) -> Iterator[Span]:
        """What is left of a secret beside a cut may be shorter than a piece."""
        cuts = [cut.span() for cut in _CUT.finditer(text)] if "..." in text else []
        if may_end_cut:
            cuts.append((len(text), len(text)))
        for start, end in cuts:
            before, after = text[max(start - 2 * _PIECE, 0) : start], text[end : end + _PIECE]
            if length := _overlap(before, self._forms) or self._overlap_with_half_an_escape(before):
                yield start - length, start
            if after and (length := _overlap(after[::-1], self._endings)):
                yield end, end + length

    def _overlap_with_half_an_escape(self, text: str) -> int:
        half = _HALF_AN_ESCAPE.search(text)
        length = half and _overlap(text[: half.start()], self._forms)
        return length + len(half[0]) if half and length else 0

    @cached_property
    def _endings(self) -> list[str]:
        return sorted(form[-_PIECE:][::-1] for form in self._forms)


def _fold(text: str) -> str:
    """A form writes a space as +, and base64 has two alphabets. Positions stay as they are."""
    return text.replace("+", " ").replace("-", " ").replace("_", "/")


def _forms(text: str) -> Iterator[str]:
    yield from (text, text.upper(), text.lower())
    yield text.encode(errors="replace").decode("latin-1")  # As bytes are shown, and as some servers read UTF-8.
    if "\n" in text:  # As forms and mail send it.
        yield text.replace("\n", "\r\n")
    plain = text
    for _ in range(_LAYERS):  # What looks like an escape in the secret itself is unescaped with the text around it.
        if len(plain := _unescape(plain)) >= SHORTEST:
            yield plain
    for written in {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}:
        raw = written.encode(errors="replace")
        yield base64.b64encode(raw).decode()
        # Within a longer text it starts at any of three offsets, and shares its outer characters with its neighbours.
        for offset, shared in ((0, 0), (1, 2), (2, 3)) if len(raw) > SHORTEST else ():
            yield base64.b64encode(bytes(offset) + raw).decode()[shared : (offset + len(raw)) * 4 // 3]


def _offsets(form: str, stride: int) -> Iterable[int]:
    if (last := len(form) - _PIECE) <= 0:
        return (0,)
    # From the end, so that a piece which repeats is known by its first place.
    return sorted({*chain(range(0, min(last, _QUOTED), _PIECE), range(0, last, stride)), last}, reverse=True)


def _in_common(text: str, at: int, other: str, other_at: int) -> int:
    """For how many characters the two agree from there on."""
    length, step = 0, 1
    while step:
        part = text[at + length : at + length + step]
        if len(part) == step and other.startswith(part, other_at + length):
            length, step = length + step, step * 2
        else:
            step //= 2
    return length


def _is_a_word(text: str, start: int, end: int) -> bool:
    neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
    return not text[start:end].isascii() or not any(letter.isascii() and letter.isalnum() for letter in neighbours)


def _overlap(text: str, ordered: list[str]) -> int:
    """The length of the text's longest ending with which one of the others begins."""
    for length in range(min(len(text), _PIECE), _SHORTEST_AT_A_CUT - 1, -1):
        index = bisect_left(ordered, ending := text[-length:])
        if index < len(ordered) and ordered[index].startswith(ending):
            return length
    return 0


@lru_cache(4_096)
def _meaning(escape: str) -> str:
    if escape[0] == "%":
        return unquote(escape, "latin-1" if len(escape) == 3 else "utf-8")
    if escape[0] == "&":
        return html.unescape(escape)
    return "'" if escape == "\\'" else str(json.loads('"' + escape.replace("\\x", "\\u00") + '"'))


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _meaning(escape[0]), text) if "\\" in text or "%" in text or "&" in text else text


def _before_unescaping(text: str, spans: list[Span]) -> list[Span]:
    ends, shifts = [0], [0]
    for escape in _ESCAPE.finditer(text):
        shifts.append(shifts[-1] + len(escape[0]) - len(_meaning(escape[0])))
        ends.append(escape.end() - shifts[-1])

    def original(position: int) -> int:
        return position + shifts[bisect_right(ends, position) - 1]

    return [(original(start), original(end)) for start, end in spans]
