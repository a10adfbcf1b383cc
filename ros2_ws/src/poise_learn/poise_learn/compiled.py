"""The decorator for hot loops."""

import numba

# Sums may be reordered, so that they vectorise, but what is not finite must stay so.
compiled = numba.njit(
    cache=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}
)
