"""Playing chunks on the workers of a Dask scheduler. Results come back here to be stored."""

import contextlib
import itertools
import logging
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeVar

import distributed

import jaxbai
from jaxbai.core.checks import InputError
from jaxbai.sweep import engine, resources, shipping
from jaxbai.sweep.cache import cache_compilations, is_caching
from jaxbai.sweep.games import GAMES
from jaxbai.sweep.machine import Job, Machine, Played
from jaxbai.sweep.pieces import Span

T = TypeVar("T")

_CONNECTING = 10  # seconds
_RECOUNT = 2  # seconds between counts of the workers
_UNPACKING = threading.Lock()


@contextlib.contextmanager
def connected(scheduler: Any, job: Job, players: Iterable[Any]) -> Iterator["Cluster"]:
    """Use a client, which stays open, or connect to an address or a cluster. It starts nothing."""
    parcel = _Parcel(shipping.pack(job, players), is_caching())
    with contextlib.ExitStack() as stack:
        own = not isinstance(scheduler, distributed.Client)
        client = stack.enter_context(_connect(scheduler)) if own else scheduler
        if client.status != "running":
            raise InputError("This Dask client is closed. Pass an open one, or an address.")
        try:
            stack.callback(_forget, client, parcel.name)
            client.register_plugin(parcel)
            yield Cluster(client, parcel.name)
        except ImportError as error:
            raise InputError(
                f"A worker lacks a module ({error}). Install jaxbai on each, and all that your "
                "players import."
            ) from None
        except (
            distributed.KilledWorker,
            distributed.comm.CommClosedError,
            CancelledError,
        ) as error:
            raise ConnectionError(
                "The scheduler was lost, or workers kept dying. What was stored is safe: run the "
                f"sweep again to go on. Dask said: {error}"
            ) from None


def _connect(scheduler: Any) -> distributed.Client:
    address = getattr(scheduler, "scheduler_address", scheduler)
    # Given no address, Dask would start a cluster of its own, open to the network.
    if not isinstance(address, str) or not address.strip():
        raise InputError(
            f"scheduler must be a Dask client, or an address such as tcp://127.0.0.1:8786; got "
            f"{scheduler!r}."
        )
    try:
        return distributed.Client(scheduler, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {error}. Give the address that `dask "
            "scheduler` printed."
        ) from None


def _forget(client: distributed.Client, name: str) -> None:
    if client.status == "running":
        with contextlib.suppress(OSError, ValueError):  # the scheduler is gone, or never had it
            client.unregister_worker_plugin(name)


class Cluster:
    """Has a `Machine`'s methods. Dask plays a lost worker's chunks again; each comes back once."""

    def __init__(self, client: distributed.Client, name: str) -> None:
        self._client, self._name = client, name

    def chunk_sizes(self, trials: int) -> list[int]:
        """Those that suit a worker, whose devices may not be this machine's."""
        workers = len(self._client.nthreads())
        return self._submit(_chunk_sizes, trials, max(workers, 1)).result()

    def prepare(self, spans: Iterable[Span]) -> None:
        """Say so if there is no worker yet. Each compiles what it needs when it needs it."""
        if not self._client.nthreads():
            logging.getLogger(__name__).warning("The scheduler has no workers yet. Waiting.")

    def play_all(
        self, spans: Iterable[Span], finish: Callable[[Played], T]
    ) -> Generator[T, None, None]:
        """Play each span on a worker, and finish it here."""
        with contextlib.closing(self._played(iter(spans))) as played:
            yield from resources.in_parallel(finish, played)

    def _played(self, spans: Iterator[Span]) -> Generator[Played, None, None]:
        """Keep a few chunks waiting for each thread, however workers come and go."""
        arrivals = distributed.as_completed(loop=self._client.loop)
        pending: set[distributed.Future] = set()
        counted, wanted = -float("inf"), 0
        try:
            while True:
                if time.monotonic() > counted + _RECOUNT:
                    counted, wanted = (
                        time.monotonic(),
                        2 * sum(self._client.nthreads().values()) + 2,
                    )
                for span in itertools.islice(spans, max(wanted - len(pending), 0)):
                    pending.add(future := self._submit(_play, *span))
                    arrivals.add(future)
                if not pending:
                    return
                ready = arrivals.next_batch()
                pending.difference_update(ready)
                sound = [future for future in ready if future.status != "error"]
                yield from self._client.gather(sound)
                self._client.gather([future for future in ready if future not in sound])
        finally:
            for future in pending:
                future.release()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> distributed.Future:
        return self._client.submit(function, self._name, *arguments, pure=False)


def _behaviour() -> str:
    return f"{jaxbai.__version__}+{'.'.join(str(game.BEHAVIOUR) for game in GAMES.values())}"


class _Parcel(distributed.WorkerPlugin):
    """A job on its way. The scheduler hands it to each worker, also to those that join later."""

    def __init__(self, packed: bytes, cache: bool) -> None:
        self.name, self.behaviour = f"jaxbai-{uuid.uuid4().hex}", _behaviour()
        self.packed, self.cache = packed, cache
        self.machine: Machine | None = None


def _machine(name: str) -> Machine:
    """On a worker: the machine that plays this job."""
    worker = distributed.get_worker()
    parcel: Any = worker.plugins[name]
    if parcel.behaviour != _behaviour():
        raise InputError(
            f"The worker at {worker.address} has jaxbai {_behaviour()}, and the sweep was made by "
            f"{parcel.behaviour}. Install one version everywhere."
        )
    with _UNPACKING:
        if parcel.machine is None:
            if parcel.cache and not is_caching():
                cache_compilations()
            job = shipping.unpack(parcel.packed)
            parcel.machine = Machine(job, engine.programs_for(job.tasks, job.manifest["trials"]))
    return parcel.machine


def _chunk_sizes(name: str, trials: int, workers: int) -> list[int]:
    return _machine(name).chunk_sizes(trials, workers)


def _play(name: str, *span: int) -> Played:
    return _machine(name).play(Span(*span))
