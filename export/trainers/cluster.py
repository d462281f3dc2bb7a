"""An executor whose work runs on a Dask cluster. Dask does again whatever a worker takes with it when it dies."""

import contextlib
import dataclasses
import importlib.metadata
import io
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from typing import Any, TypeVar

import cloudpickle
import distributed
from threadpoolctl import threadpool_limits

from edge.errors import EdgeError, install_line
from export.trainers.photos import RemoteExecutor

T = TypeVar("T")

_WAIT_SECONDS = 10  # for the scheduler to answer, and then for its first worker


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """A dataclass travels as its fields alone: what a method caches may hold addresses in this process."""
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return _made, (type(value), {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init})
        return super().reducer_override(value)


def _made(kind: Callable[..., T], fields: dict[str, Any]) -> T:
    return kind(**fields)


def _call(pickled: bytes, *arguments: Any, **named: Any) -> Any:
    """Each task gets its own copy of the function, so one that runs again finds its random generators unused."""
    threadpool_limits(1)  # as in a local build, so that floating-point sums agree
    return pickle.loads(pickled)(*arguments, **named)


class _Cluster(RemoteExecutor):
    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._sent: tuple[object, Any] = None, None

    @property
    def threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        """A function is sent once, however many tasks call it in a row, since it holds the model."""
        if function is not self._sent[0]:
            _Pickler(pickled := io.BytesIO()).dump(function)
            self._sent = function, self._client.submit(bytes, pickled.getvalue(), pure=False)
        future: Future[T] = self._executor.submit(_call, self._sent[1], *arguments, **named)
        return future


def _check_installed(client: Any) -> None:
    """Another version might encode otherwise."""
    ours = importlib.metadata.version("edge-vq")
    for worker, theirs in client.run(importlib.metadata.version, "edge-vq", on_error="return").items():
        if theirs != ours:
            raise EdgeError(f"The worker {worker} needs edge-vq {ours}. {install_line('cluster')}")


@contextlib.contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """The workers of the scheduler at address. Work that has not finished is dropped on the way out."""
    try:
        distributed.comm.get_address_host_port(address)  # a client with a malformed address hangs as it closes
        client: Any = distributed.Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EdgeError(f"No Dask scheduler answers at {address}: {error}.") from error
    with client:
        try:
            client.wait_for_workers(1, _WAIT_SECONDS)
        except TimeoutError as error:
            raise EdgeError(f"The scheduler has no workers. Start some with: dask worker {address}") from error
        _check_installed(client)
        try:
            yield _Cluster(client)
        except distributed.KilledWorker as error:
            raise EdgeError(
                "The same photos killed several workers, so nothing was written. See their logs."
            ) from error
        except CancelledError as error:
            raise EdgeError(f"The scheduler at {address} has stopped, so nothing was written.") from error
