"""Two-level control, for any walker: the joins between packages."""

from poise_core.errors import InputError


def require_scenery(sim: str | None) -> None:
    if sim not in (None, "mujoco"):
        raise InputError(f"the navigation worlds are not built in {sim}; give --sim mujoco")
