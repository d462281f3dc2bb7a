"""One self-contained page that shows how well each system answered, and where it went wrong."""

import base64
import functools
import io
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from edge.cli.command import printable
from edge.errors import PictureError
from edge.imaging.drawing import annotated
from edge.imaging.frame import Crop
from edge.imaging.images import Picture, read_frame, shrunk, to_image
from edge.results import Thing
from edge.store.atomic import atomic_write
from export.evaluation.plots import draw_curves, svg
from export.evaluation.scores import Outcome, Scores
from export.evaluation.tables import share

_SIDE = 160  # pixels
_EXAMPLES = 5

Pictures = Callable[[str], Picture | None]
"""The picture of a name, or None if it is not at hand."""

Objects = Callable[[Picture], Sequence[Thing]]


@dataclass(frozen=True)
class Section:
    """One system's part of the page."""

    title: str
    scores: Scores
    costs: Mapping[str, str] = field(default_factory=dict)
    """Further cells for its row of the summary, by heading."""


def _examples(scores: Scores) -> dict[str, list[Outcome]]:
    """The queries worth a look, by heading. No query comes twice."""
    ordered = sorted(scores.answerable, key=lambda outcome: outcome.average_precision)
    worst = min(_EXAMPLES, (len(ordered) + 1) // 2, sum(outcome.average_precision < 1 for outcome in ordered))
    return {
        "Worst queries": ordered[:worst],
        "Best queries": ordered[worst:][::-1][:_EXAMPLES],
        "Strangers that were accepted": [outcome for outcome in scores.impostors if outcome.known][:_EXAMPLES],
    }


def data_url(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=75)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def _embedder(pictures: Pictures, crop: Crop | None, objects: Objects | None = None) -> Callable[[str], str | None]:
    """From a name to its picture, as the method saw it, in a data URL."""

    @functools.cache
    def embed(name: str) -> str | None:
        picture = pictures(name)
        if picture is None:
            return None
        try:
            if objects and (things := objects(picture)):
                image = annotated(shrunk(picture, _SIDE), things, crop=crop)
            else:
                image = to_image(read_frame(picture, _SIDE, crop).cropped(crop), _SIDE)
        except PictureError:
            return None
        return data_url(image)

    return embed


def _curves(sections: Sequence[Section]) -> str | None:
    curves = {section.title: section.scores.curve() for section in sections if section.scores.answerable}
    if not curves:
        return None
    figure = Figure((9, 4.2), layout="constrained")
    draw_curves(figure.subplots(), curves)
    figure.legend(loc="outside right upper", frameon=False)
    return svg(figure)


def write_page(path: str, template: str, made_from: Sequence[str], **values: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("export.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(share=share, printable=printable)
    page = templates.get_template(template).render(**values)
    with atomic_write(path, made_from) as file:
        file.write(page.encode())


def write_report(
    path: str | os.PathLike[str],
    title: str,
    notes: Sequence[str],
    sections: Sequence[Section],
    queries: Pictures,
    matches: Pictures,
    crop: Crop | None = None,
    made_from: Sequence[str] = (),
    objects: Objects | None = None,
) -> None:
    """Write the page. notes: sentences for its head. The first section is the one that opens.

    made_from: the galleries whose permissions it takes. objects: finds those to draw on a query.
    """
    write_page(
        os.fspath(path),
        "report.html",
        made_from,
        title=title,
        notes=notes,
        sections=sections,
        curves=_curves(sections),
        examples=_examples,
        query_picture=_embedder(queries, crop, objects),
        match_picture=_embedder(matches, crop),
    )
