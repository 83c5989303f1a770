"""Write distlib/special/owens_t_nodes.hpp: ``python -m tools.fit_owens_t``."""

from collections.abc import Iterator

import mpmath as mp

from tools.fit_coefficients import HEADER as SHARED_HEADER
from tools.fit_coefficients import table, write_header

HEADER = SHARED_HEADER.with_name("owens_t_nodes.hpp")


def rule(name: str, meaning: str, points: list[tuple[mp.mpf, mp.mpf]]) -> str:
    nodes, weights = zip(*sorted(points, key=lambda point: point[1]), strict=True)
    return f"// {meaning}\n{table(f'{name}_nodes', nodes)}\n{table(f'{name}_weights', weights)}"


def sections() -> Iterator[str]:
    legendre = zip(*mp.gauss_quadrature(24, "legendre"), strict=True)
    yield rule(
        "even_legendre",
        "The Gauss-Legendre rule for an even function on (0, 1). The nodes are squared.",
        [(x * x, weight) for x, weight in legendre if x > 0],
    )
    laguerre = zip(*mp.gauss_quadrature(48, "laguerre"), strict=True)
    yield rule(
        "laguerre",
        "The Gauss-Laguerre rule of 48 points, less those that add nothing for a falling function.",
        [(x, weight) for x, weight in laguerre if weight > 1e-15],
    )


if __name__ == "__main__":
    banner = "Written by tools/fit_owens_t.py; do not edit. Each rule starts at its least weight."
    write_header(HEADER, banner, sections())
