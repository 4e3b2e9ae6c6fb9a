"""Running the demo's sandbox in a process and a folder that end with the workstation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from sqtui.background import await_address, launch
from sqtui.home import Home

if TYPE_CHECKING:
    from sqtui.client import Client

FOLDER_PREFIX = "sqtui-demo-"


@contextmanager
def throwaway_sandbox() -> Iterator[Callable[[], "Client"]]:
    """Start the demo, and yield a function that waits for it and returns its client."""
    with TemporaryDirectory(prefix=FOLDER_PREFIX) as folder:
        home = Home(Path(folder))
        with launch(home, ["--demo", "--port", "0"], tethered=True) as process:

            def connect() -> "Client":
                from sqtui.client import Client

                return Client(await_address(home, process).url, home.operator_key())

            try:
                yield connect
            finally:
                process.kill()
