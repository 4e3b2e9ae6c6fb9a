"""Routes for sweeps, which run on after the request that starts them."""

from fastapi import APIRouter

from sqengine.wire.research import Sweep
from sqengine.wire.sweep_requests import SweepRequest
from sqtui.server.routing import KeyedRoute, TheCaller, TheSandbox

router = APIRouter(prefix="/v1/sweeps", route_class=KeyedRoute, tags=["sweeps"])


@router.post("")
def start_sweep(sandbox: TheSandbox, caller: TheCaller, request: SweepRequest) -> Sweep:
    """It returns at once. Read the sweep until its state is no longer `running`."""
    return sandbox.research.start_sweep(caller, request)


@router.get("/{sweep_id}")
def get_sweep(sandbox: TheSandbox, caller: TheCaller, sweep_id: str) -> Sweep:
    return sandbox.research.sweeps.read(caller, sweep_id)


@router.delete("/{sweep_id}")
def cancel_sweep(sandbox: TheSandbox, caller: TheCaller, sweep_id: str) -> Sweep:
    return sandbox.research.sweeps.cancel(caller, sweep_id)
