"""A sweep's crew on a dask.distributed cluster."""

import secrets
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from sqengine.research.crews import Crew, workers_lost
from sqengine.research.trials import Job, Parcel
from sqengine.version import __version__
from sqfeeds.errors import Invalid, Unavailable

try:
    import distributed
except ImportError:
    raise Unavailable("A cluster needs dask. Install sqtui with its extra, `.[cluster]`.", "no_dask") from None

_CONNECT_SECONDS = 10


class _Delivery(distributed.WorkerPlugin):  # type: ignore[misc]
    """The scheduler keeps a plugin and hands it to each worker, also to one that replaces a dead one."""

    def __init__(self, job: Job) -> None:
        self.job = job


@contextmanager
def cluster_crew(cluster: Any) -> Iterator[Crew]:
    """`cluster` is a scheduler's address, or a `distributed.Client`."""
    with ExitStack() as stack:
        client = cluster if isinstance(cluster, distributed.Client) else stack.enter_context(_connect(cluster))
        if not (threads := sum(client.nthreads().values())):
            raise Unavailable("The cluster has no workers. Start one with `dask worker ADDRESS`.", "no_workers")
        _check_versions(client)
        try:
            yield Crew(client.get_executor(pure=False), threads, partial(_delivered, client))
        except distributed.KilledWorker as error:
            raise workers_lost() from error
        except (CancelledError, OSError) as error:
            raise Unavailable("The cluster stopped answering. Check its scheduler.", "unreachable") from error


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        message = f"{address[:100]!r} is not a scheduler's address. Write it like tcp://127.0.0.1:8786."
        raise Invalid(message, "bad_url") from None
    except OSError:
        raise Unavailable(f"No dask scheduler answers at {address}. Check that it is running.", "unreachable") from None


def _check_versions(client: Any) -> None:
    def installed() -> str | None:
        # Nested, so that it travels by value to a worker that has no sqtui.
        with suppress(ImportError):
            from sqengine import version

            return version.__version__
        return None

    for worker, theirs in client.run(installed).items():
        if theirs != __version__:
            has = f"sqtui {theirs}" if theirs else "no sqtui"
            message = f"The worker at {worker} has {has}. Install {__version__} there."
            raise Unavailable(message, "wrong_version")


@contextmanager
def _delivered(client: Any, job: Job) -> Iterator[Parcel]:
    name = f"sqtui-{secrets.token_hex(8)}"
    client.register_plugin(_Delivery(job), name=name)
    try:
        yield partial(_at_worker, name)
    finally:
        with suppress(OSError, RuntimeError):  # the cluster has gone, and the bars with it
            client.unregister_worker_plugin(name)


def _at_worker(name: str) -> Job:
    job: Job = distributed.get_worker().plugins[name].job
    return job
