"""Package exports that load on first use, so that a short command never pays for numpy."""

from collections.abc import Callable, Mapping
from importlib import import_module


def lazy_exports(homes: Mapping[str, str]) -> Callable[[str], object]:
    """Return a module `__getattr__` that finds each name in the module that `homes` gives for it."""

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(name)
        return getattr(import_module(homes[name]), name)

    return find
