"""The geometry of boxes: left, top, right and bottom, in fractions of the picture."""

from edge.results import Box, Point

WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def middle(box: Box) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def holds(box: Box, point: Point) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    both = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return both / (area(a) + area(b) - both) if both else 0.0


def inset(box: Box, view: Box) -> float:
    """How far a box stays from the nearest edge of the view, as a share of the view."""
    across = min(box[0] - view[0], view[2] - box[2]) / (view[2] - view[0])
    return min(across, min(box[1] - view[1], view[3] - box[3]) / (view[3] - view[1]))
