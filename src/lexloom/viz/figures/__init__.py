"""Everything that Matplotlib draws."""

import contextlib
import os
import sys

# Matplotlib fails to import if MPLBACKEND names a package that is not installed, as it does in a
# command started from Jupyter. These figures need no backend, but the caller's own may.
if "matplotlib" not in sys.modules and (_backend := os.environ.pop("MPLBACKEND", None)):
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with contextlib.suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
