"""Places a graph's boxes and routes its arrows, from top to bottom."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from fast_sugiyama import from_edges

Point = tuple[float, float]

WIDTH = 244
_COLUMN = WIDTH + 28
_ROW_GAP = 34
_STEM = 10  # An arrow's straight end, which holds its tip.
_MARGIN = 10
_BETWEEN_FLOWS = 64
# Google's editor draws lower boxes than ours.
_STRETCH = 1.4
_NEARLY_IN_LINE = 20


@dataclass(eq=False)
class Rect:
    width: float = 0
    height: float = 0
    x: float = 0  # Of its middle.
    y: float = 0

    @property
    def left(self) -> float:
        return self.x - self.width / 2

    @property
    def top(self) -> float:
        return self.y - self.height / 2

    @property
    def bottom(self) -> float:
        return self.y + self.height / 2

    def touches(self, other: "Rect", margin: float = _MARGIN) -> bool:
        return (
            abs(self.x - other.x) < (self.width + other.width) / 2 + margin
            and abs(self.y - other.y) < (self.height + other.height) / 2 + margin
        )


@dataclass(eq=False)
class Link:
    source: Rect
    target: Rect
    label: Rect
    through: list[Rect] = field(default_factory=list)  # Its lanes, from its source's row on.

    @property
    def _leads_down(self) -> bool:
        return self.target.top > self.source.bottom + _STEM

    def curves(self) -> Iterator[tuple[Point, Point, Point, Point]]:
        """Cubic Bézier curves, with a straight line from the end of one to the start of the next."""
        source, target = self.source, self.target
        if not self._leads_down:
            yield self._sideways()
            return
        if self.through:
            yield ((source.x, source.bottom),) * 4
        for above, below in pairwise([*(self.through or [source]), target]):
            end = below.top - _STEM if below is target else below.top
            middle = (above.bottom + end) / 2
            yield (above.x, above.bottom), (above.x, middle), (below.x, middle), (below.x, end)

    def _sideways(self) -> tuple[Point, Point, Point, Point]:
        """To a box that is not below: across when there is room between them, and else around their right."""
        source, target = self.source, self.target
        if abs(target.x - source.x) > WIDTH + _MARGIN:
            side = math.copysign(WIDTH / 2, target.x - source.x)
            middle = (source.x + target.x) / 2
            return (source.x + side, source.y), (middle, source.y), (middle, target.y), (target.x - side, target.y)
        start, end = (source.x + WIDTH / 2, source.y + 8), (target.x + WIDTH / 2, target.y - 8)
        out = max(start[0], end[0]) + _BETWEEN_FLOWS
        return start, (out, start[1]), (out, end[1]), end

    def points(self) -> list[Point]:
        """Along its curves, from their middles outwards."""
        return [_along(curve, t / 10) for t in (5, 6, 4, 7, 3, 8, 2, 9, 1) for curve in self.curves()]

    @property
    def path(self) -> str:
        parts = ["{:.0f},{:.0f}C{:.0f},{:.0f} {:.0f},{:.0f} {:.0f},{:.0f}".format(*sum(c, ())) for c in self.curves()]
        return "M" + "L".join(parts) + (f"v{_STEM}" if self._leads_down else "")


def _along(curve: tuple[Point, ...], t: float) -> Point:
    while len(curve) > 1:
        curve = tuple((a[0] + (b[0] - a[0]) * t, a[1] + (b[1] - a[1]) * t) for a, b in pairwise(curve))
    return curve[0]


def bounds(rects: list[Rect]) -> Rect:
    left, right = min(r.left for r in rects), max(r.left + r.width for r in rects)
    top, bottom = min(r.top for r in rects), max(r.bottom for r in rects)
    return Rect(right - left, bottom - top, (left + right) / 2, (top + bottom) / 2)


def _aligned(values: list[float]) -> list[float]:
    """Boxes that were dragged by hand are a few pixels out of line."""
    lines: dict[float, float] = {}
    line = -math.inf
    for value in sorted(values):
        line = lines[value] = line if value - line < _NEARLY_IN_LINE else value
    return [lines[value] for value in values]


def keep_places(places: dict[Rect, Point], links: list[Link]) -> None:
    """Put boxes where their author did. One moves down, with all below it, only to make room."""
    columns, rows = (_aligned([place[axis] for place in places.values()]) for axis in (0, 1))
    places = dict(zip(places, zip(columns, rows, strict=True), strict=True))
    above: dict[Rect, list[Link]] = defaultdict(list)
    for link in links:
        above[link.target].append(link)
    placed: list[Rect] = []
    shift = 0.0
    for box in sorted(places, key=lambda box: places[box][::-1]):
        box.x, wanted = places[box][0], places[box][1] * _STRETCH + shift
        floors = [other.bottom + _ROW_GAP for other in placed if abs(other.x - box.x) < WIDTH + _MARGIN]
        floors += [
            link.source.bottom + _ROW_GAP + link.label.height * 1.5
            for link in above[box]
            if places[link.source][1] + _ROW_GAP < places[box][1]
        ]
        box.y = max([wanted, *(floor + box.height / 2 for floor in floors)])
        # A neighbour in the same row is not dragged along.
        shift += (
            0 if any(abs(places[other][1] - places[box][1]) < _ROW_GAP for other in placed[-8:]) else box.y - wanted
        )
        placed.append(box)
    _place_labels(links, placed)


def _place_labels(links: list[Link], taken: list[Rect]) -> None:
    """On the arrow where there is room, and else as near beside it as there is."""
    for link in (link for link in links if link.label.height):
        label, points = link.label, link.points()
        level = [other for other in taken if any(abs(other.y - y) < 300 for _, y in points)]
        spots = ((x + side * step, y) for step in range(0, 10**6, 24) for x, y in points for side in (1, -1))
        for label.x, label.y in spots:
            if not any(label.touches(other, 4) for other in level):
                break
        taken.append(label)


def arrange(boxes: list[Rect], links: list[Link]) -> None:
    """Lay out each connected flow in rows, and put the flows side by side."""
    forward = _without_cycles(boxes, links)
    flow_of = {box: [box] for box in boxes}
    for link in forward:
        if (first := flow_of[link.source]) is not (second := flow_of[link.target]):
            first += second
            flow_of.update(dict.fromkeys(second, first))
    flows: dict[Rect, list[Link]] = {flow_of[box][0]: [] for box in boxes}
    for link in forward:
        flows[flow_of[link.source][0]].append(link)
    _pack([_arrange_flow(flow) if flow else [box] for box, flow in flows.items()])
    _place_labels([link for link in links if not link.through], [*boxes, *(link.label for link in forward)])


def _arrange_flow(links: list[Link]) -> list[Rect]:
    """A label is a node to the layout, so that nothing can cover it. Returns all that was placed.

    The library takes one flow at a time, since with several the numbers of the nodes that it adds can clash with ours.
    """
    nodes = list(dict.fromkeys(rect for link in links for rect in (link.source, link.label, link.target)))
    number = {node: index for index, node in enumerate(nodes)}
    edges = [(number[a], number[b]) for link in links for a, b in pairwise((link.source, link.label, link.target))]
    ((positions, _, _, steps),) = from_edges(edges, vertex_spacing=_COLUMN)
    # It adds a node wherever an arrow crosses a row.
    rects = {key: nodes[int(key)] if int(key) < len(nodes) else Rect() for key, _ in positions}
    lanes = _fill_rows({rects[key]: place for key, place in positions})
    # Only steps that lead down are followed, so each walk ends.
    down = [(rects[a], rects[b]) for a, b in steps or () if rects[a].y < rects[b].y]
    before, after = {below: above for above, below in down}, dict(down)
    for link in links:
        route = [link.label]
        while route[0] is not link.source:
            route.insert(0, before[route[0]])
        while after[route[-1]] is not link.target:
            route.append(after[route[-1]])
        link.through = [lanes[rect] for rect in route]
    return [*rects.values(), *lanes.values()]


def _without_cycles(boxes: list[Rect], links: list[Link]) -> list[Link]:
    """A draft may have cycles. The arrows that close them take no part in the layout."""
    leaving: dict[Rect, list[Link]] = defaultdict(list)
    for link in links:
        leaving[link.source].append(link)
    seen: set[Rect] = set()
    closing: set[Link] = set()
    for root in boxes:
        path = {} if root in seen else {root: iter(leaving[root])}
        seen.add(root)
        while path:
            step = next(path[next(reversed(path))], None)
            if step is None:
                path.popitem()
            elif step.target in path:
                closing.add(step)
            elif step.target not in seen:
                seen.add(step.target)
                path[step.target] = iter(leaving[step.target])
    return [link for link in links if link not in closing]


def _fill_rows(places: dict[Rect, Point]) -> dict[Rect, Rect]:
    """Make each row as high as its highest box. Returns, for each, a lane from its top to the row's bottom."""
    rows: dict[float, list[Rect]] = defaultdict(list)
    for rect, (x, level) in places.items():
        rect.x = x
        rows[-level].append(rect)
    lanes, top = {}, 0.0
    for _, row in sorted(rows.items()):
        height = max(rect.height for rect in row)
        for rect in row:
            rect.y = top + rect.height / 2
            lanes[rect] = Rect(0, height, rect.x, top + height / 2)
        top += height + _ROW_GAP
    return lanes


def _pack(flows: list[list[Rect]]) -> None:
    """Side by side, in as many shelves as keep the whole about as wide as a screen."""
    frames = list(map(bounds, flows))
    area = sum((frame.width + _BETWEEN_FLOWS) * (frame.height + _BETWEEN_FLOWS) for frame in frames)
    room = max(math.sqrt(area * 2.5), 4 * _COLUMN)
    left = top = next_top = 0.0
    for flow, frame in zip(flows, frames, strict=True):
        if left and left + frame.width > room:
            left, top = 0, next_top
        for rect in flow:
            rect.x, rect.y = rect.x + left - frame.left, rect.y + top - frame.top
        left, next_top = left + frame.width + _BETWEEN_FLOWS, max(next_top, top + frame.height + _BETWEEN_FLOWS)
