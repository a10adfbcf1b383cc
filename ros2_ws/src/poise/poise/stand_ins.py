"""What the processes of the stand-ins share."""

import gc
import importlib.util
import socket
import time
from collections.abc import Iterator

from poise_ros.children import announce_ready

STAND_IN_GROUP = "239.255.76.68"


def private_url() -> str:
    """A channel on this host that no robot and no other stand-in uses."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"udpm://{STAND_IN_GROUP}:{probe.getsockname()[1]}?ttl=0"


def require_mujoco() -> None:
    """In the parent, so that the command names the extra to install."""
    if not importlib.util.find_spec("mujoco"):
        raise ModuleNotFoundError(name="mujoco")


def ticks(tick_s: float, longest_catch_up_s: float, ready: str = "") -> Iterator[bool]:
    """Announce `ready`, then keep real time for ever. Gives whether each tick is behind it."""
    gc.freeze()
    announce_ready(ready)
    due_at = time.monotonic()
    while True:
        yield due_at + tick_s < time.monotonic()
        now = time.monotonic()
        due_at = max(due_at + tick_s, now - longest_catch_up_s)
        time.sleep(max(due_at - now, 0))
