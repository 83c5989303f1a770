"""The map of the real line onto an interval, either end of which may be infinite in some elements of a batch.

Each element gets the map that PyTorch and NumPyro have for its kind of interval.
"""

from typing import Any


class OntoInterval:
    """The arithmetic of a framework's transform, which holds the interval as its ``codomain``."""

    _xp: Any
    codomain: Any

    def _call(self, x: Any) -> Any:
        xp, (has_low, has_high, low, high, width) = self._xp, self._ends()
        # The inner choice keeps an overflow that is not used out of the gradient.
        gap = xp.exp(xp.where(has_low ^ has_high, x, 0))
        # From the nearer end, so that rounding never passes the other.
        rest = width * xp.exp(self._log_share(xp.where(x > 0, -x, x)))
        within = xp.where(x > 0, high - rest, low + rest)
        return xp.where(has_low, xp.where(has_high, within, low + gap), xp.where(has_high, high - gap, x))

    def _inverse(self, y: Any) -> Any:
        xp, (has_low, has_high, low, high, _) = self._xp, self._ends()
        above, below = xp.log(xp.where(has_low, y - low, 1)), xp.log(xp.where(has_high, high - y, 1))
        return xp.where(has_low, above - below, xp.where(has_high, below, y))

    def log_abs_det_jacobian(self, x: Any, y: Any, intermediates: Any = None) -> Any:
        """Return the logarithm of the size of the map's slope at x."""
        xp, (has_low, has_high, _, _, width) = self._xp, self._ends()
        within = xp.log(width) + self._log_share(x) + self._log_share(-x)
        return xp.where(has_low & has_high, within, xp.where(has_low | has_high, x, 0))

    def _log_share(self, x: Any) -> Any:
        """Return the logarithm of the sigmoid."""
        raise NotImplementedError

    def _ends(self) -> tuple[Any, ...]:
        """Return where each end is finite, both ends and the width, with stand-ins for what is infinite."""
        xp, low, high = self._xp, self.codomain.lower_bound, self.codomain.upper_bound
        has_low, has_high = ~xp.isinf(low), ~xp.isinf(high)
        low, high = xp.where(has_low, low, 0), xp.where(has_high, high, 0)
        return has_low, has_high, low, high, xp.where(has_low & has_high, high - low, 1)
