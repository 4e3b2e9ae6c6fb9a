"""What people and agents touch: the workstation, the commands, the server and its client."""

from typing import TYPE_CHECKING

from sqfeeds.lazy import lazy_exports

if TYPE_CHECKING:
    from sqtui.client import Client
    from sqtui.reports import write_report
else:
    __getattr__ = lazy_exports({"Client": "sqtui.client", "write_report": "sqtui.reports"})

__all__ = ["Client", "write_report"]
