"""The scales on which parameters are moved."""

import math

from distlib.dispatch.domains import Domain

# A domain's end beyond this is a limit of the arithmetic, and not of the family.
_FAR = 1e6


def natural_ends(domain: Domain) -> tuple[float, float]:
    """Return the ends that a domain stands for: 0 and infinity, if it is from 1e-300 to 1e300."""
    low, high = (
        round(end, 8) if abs(end) < _FAR else math.copysign(math.inf, end)
        for end in (domain.low, domain.high)
    )
    return low, high
