"""What the page needs of the server for one job alone. Module NAME has a `JOB`, and serves static/jobs/NAME.js."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from edge.errors import UsageError
from edge.results import Result, Thing
from edge.web.held import Batch, Still

if TYPE_CHECKING:
    from edge.web.library import Library


class Call(NamedTuple):
    """A request. body: its JSON object, in which every number is a float. query: the rest of its address."""

    library: "Library"
    body: Mapping[str, Any]
    query: Mapping[str, str]
    given_still: Still | None
    given_batch: Batch | None

    @property
    def still(self) -> Still:
        """The picture that `?still=` names."""
        if self.given_still is None:
            raise UsageError("This request needs a still.")
        return self.given_still

    @property
    def batch(self) -> Batch:
        """The photos that were uploaded for `?batch=`."""
        if self.given_batch is None:
            raise UsageError("This request needs a batch.")
        return self.given_batch


Route = Callable[[Call], Mapping[str, Any]]


class Job(NamedTuple):
    """Each route is `POST /api/NAME/FUNCTION`, and is refused unless the gallery does this job.

    reads: routes that change nothing. changes: routes that do, within `with call.library.step(what) as change`.
    The page shows any `warnings` in an answer.
    summary: more keys for `/api/gallery`.
    reviews: whether an answer is to wait under Review. With None, those that it is unsure of do.
    """

    reads: Sequence[Route] = ()
    changes: Sequence[Route] = ()
    summary: Callable[["Library"], Mapping[str, Any]] = lambda library: {}
    reviews: Callable[[Thing | Result], bool] | None = None


@functools.cache
def job_named(name: str | None) -> Job:
    """Its module is imported only for a gallery that does it."""
    has_module = name in {module.name for module in pkgutil.iter_modules(__path__)}
    return importlib.import_module(f"{__name__}.{name}").JOB if has_module else Job()
