"""Sending a job, and the users' code in it, to a process that shares no disk with this one."""

import inspect
import io
import pickle
import sys
import zlib
from collections.abc import Iterable
from typing import Any

import cloudpickle
import jax

from jaxbai.core.checks import InputError
from jaxbai.sweep.catalog import is_built_in
from jaxbai.sweep.machine import Job


class _Packer(cloudpickle.Pickler):
    """Notes the pytree classes that it meets, since JAX's registry does not travel with them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.pytrees: list[type] = []

    def reducer_override(self, value: Any) -> Any:
        if inspect.isclass(value) and jax.tree_util.is_tree_node(value):
            self.pytrees.append(value)
        return super().reducer_override(value)


def pack(job: Job, players: Iterable[Any]) -> bytes:
    """The job, with the code of the modules that define its players."""
    makers = (getattr(player, "func", player) for player in players)  # a partial's function
    names = {getattr(maker, "__module__", "") for maker in makers if not is_built_in(maker)}
    names -= cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names & sys.modules.keys()]
    packer = _Packer(file := io.BytesIO())
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        packer.dump(job)
        packer.dump(list(packer.pytrees))  # as references into the first
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"A learner or adversary cannot be sent to the workers: {error}."
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return zlib.compress(file.getvalue(), 1)


def unpack(packed: bytes) -> Job:
    """The job that `pack` was given. This runs its sender's code."""
    reader = pickle.Unpickler(io.BytesIO(zlib.decompress(packed)))
    job = reader.load()
    for cls in reader.load():
        if jax.tree_util.is_tree_node(cls):
            continue
        if hasattr(cls, "tree_flatten"):
            jax.tree_util.register_pytree_node_class(cls)
        elif hasattr(cls, "__dataclass_fields__"):
            jax.tree_util.register_dataclass(cls)
        else:
            raise InputError(f"To run on a cluster, {cls.__name__} must be a @jaxbai.record.")
    return job
