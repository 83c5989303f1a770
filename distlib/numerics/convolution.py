"""The functions of a sum of two flat laws, on the CPU.

Each is the mean, under the outer law, of the inner law's function at what is left. All terms are positive and
kept as logarithms, so a far tail is as accurate as the middle. The outer law's atoms are summed, and its
density is integrated from anchors at the corners of both laws.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from distlib.core.arrays import GREATEST_COUNT, Array
from distlib.flat.arrays import taken, where
from distlib.flat.law import FlatLaw
from distlib.flat.wide import Point, Span
from distlib.numerics import anchored, decimals
from distlib.numerics.atoms import preimage_among_atoms
from distlib.numerics.estimates import NOTHING, TERMS_AT_ONCE, Estimate, log_sums, refined, row_means
from distlib.numerics.ladder import columns_of
from distlib.numerics.panels import NODES, Nodes, Panels, mean_at_nodes

# Up to this many counts are all summed, where a law is a sum or a user's, and so may be jagged.
_MOST_JAGGED = 2**13


class Query(NamedTuple):
    """What is asked of a sum at flat points."""

    kind: Literal["density", "mass", "side", "interval"]
    z: Point
    upper: Array = False
    start: Point = Point(-np.inf, np.float64(0))
    """An interval runs from here to `z`."""
    length: Array = np.inf

    def of(self, law: FlatLaw, y: Point, start: Callable[[], Point]) -> Array:
        """Return the logarithm of the same function of another law, at other points."""
        if self.kind == "density":
            return law._density_at(y).log()
        if self.kind == "side":
            return law._tail_at(y).side(self.upper).log()
        return law._interval_at(Span(start(), y, self.length)).log()


def convolved(outer: FlatLaw, inner: FlatLaw, query: Query) -> Estimate:
    """Return a function of the sum at finite points. Only the outer law may be discrete."""
    query, count = query._replace(z=query.z.in_two(), start=query.start.in_two()), query.z.hi.size
    total = NOTHING
    if outer._is_table or outer._is_mixed:
        total = total.plus(_over_atoms(outer, inner, query))
    if outer._has_only_listed_atoms:
        return total.plus(_past_atoms(outer, inner, query))
    if query.kind == "density" and inner._is_mixed and not outer._is_discrete:
        total = total.plus(_over_atoms(inner, outer, query))
    if not outer._is_table and (outer._is_discrete or query.kind != "mass"):
        marks = _Marks.of(outer, inner, count)
        work = _over_counts if outer._is_discrete else _over_density
        room = NODES * (marks.own.shape[1] + marks.others.shape[1] + 24)
        total = total.plus(_in_batches(work, (outer, inner, query, marks), count, room))
    return Estimate(*(np.broadcast_to(x, count) for x in total))


class _Marks(NamedTuple):
    """Rows of each law's corners and atoms, and of its rungs."""

    own: Array
    own_rungs: Array
    others: Array
    others_rungs: Array

    @classmethod
    def of(cls, outer: FlatLaw, inner: FlatLaw, count: int) -> "_Marks":
        marks: list[Array] = []
        for law in outer, inner:
            marks += (
                anchored.distinct_columns(law._rough_spots(), count),
                anchored.rungs_of(law, count),
            )
        return cls(*marks)


def _in_batches(work: Callable[..., Estimate], given: tuple[object, ...], count: int, room: int) -> Estimate:
    """Call ``work(*given)`` for so few points at a time that `room` terms for each stay in bounded memory."""
    if count <= (step := max(TERMS_AT_ONCE // max(room, 1), 1)):
        return work(*given)
    parts = [work(*taken(given, np.arange(i, min(i + step, count)))) for i in range(0, count, step)]
    return Estimate(*map(np.concatenate, zip(*parts, strict=True)))


def _beside_atom(inner: FlatLaw, query: Query, atom: Array) -> Array:
    """Return the inner law's function, given that the outer law has taken a value that has mass."""

    def rest(z: Point) -> Point:
        exact = z.minus(Point(atom))
        return (
            preimage_among_atoms(inner, exact, z, lambda x: decimals.plus(atom, x))
            if inner._is_mixed
            else exact
        )

    if query.kind != "mass":
        return query.of(inner, rest(query.z), lambda: rest(query.start))
    other = np.broadcast_to(inner._atoms_about(rest(query.z).floor())[0], atom.shape)
    return np.where(decimals.plus(atom, other) == query.z.hi, inner._mass(other).log(), -np.inf)


def _product(first: Array, second: Array) -> Array:
    """Add logarithms. A zero wins over a pole."""
    return np.where((first == -np.inf) | (second == -np.inf), -np.inf, first + second)


def _atoms_of(law: FlatLaw, count: int) -> Array:
    """Return a row of atoms for each point, or one for all if they share their law."""
    return anchored.distinct_columns(law._atoms(), count if law._has_arrays else 1)


def _over_atoms(outer: FlatLaw, inner: FlatLaw, query: Query) -> Estimate:
    def summed(inner: FlatLaw, query: Query, atoms: Array, masses: Array) -> Estimate:
        owner, place = np.nonzero(masses != -np.inf)
        logs = np.full(atoms.shape, -np.inf)
        if owner.size:
            other, asked = taken((inner, query), owner)
            logs[owner, place] = _product(
                masses[owner, place], _beside_atom(other, asked, atoms[owner, place])
            )
        return Estimate(log_sums(logs), np.zeros(len(atoms)))

    atoms = _atoms_of(outer, count := query.z.hi.size)
    masses, (owner, place) = np.full(atoms.shape, -np.inf), np.nonzero(atoms == atoms)
    if owner.size:
        masses[owner, place] = taken(outer, owner)._mass(atoms[owner, place]).log()
    rows = (np.broadcast_to(x, (count, atoms.shape[1])) for x in (atoms, masses))
    return _in_batches(summed, (inner, query, *rows), count, atoms.shape[1])


def _past_atoms(outer: FlatLaw, inner: FlatLaw, query: Query) -> Estimate:
    """Return about the most that the tails past the listed atoms add, all of which is in doubt."""
    atoms, total = _atoms_of(outer, count := query.z.hi.size), NOTHING
    likeliest = query.z.hi - anchored.rungs_of(inner, count)[:, 0]
    for upper, outermost in (False, np.fmin), (True, np.fmax):
        end = outermost.reduce(atoms, axis=1) + np.zeros(count)
        mass = outer._side(end if upper else np.nextafter(end, -np.inf), upper).log()
        # A mass needs two atoms to meet, so it is bounded by the tail that lies beyond.
        asked = query._replace(kind="side", upper=not upper) if query.kind == "mass" else query
        logs = _product(mass, _beside_atom(inner, asked, outermost(end, likeliest)))
        total = total.plus(Estimate(logs, 1.0))
    return total


def _reach(outer: FlatLaw, query: Query, marks: _Marks) -> tuple[Array, Array]:
    """Return both laws' rungs as the outer law's points, and the ends of the range that they span."""
    z = query.z.hi[:, None]
    breaks = np.column_stack([marks.own_rungs, z - marks.others_rungs])
    support = columns_of(outer._support(), len(z))
    hull = np.column_stack([np.fmin.reduce(breaks, axis=1), np.fmax.reduce(breaks, axis=1)])
    # A sum's peak may lie past both laws' rungs, but not far.
    wider = hull + np.diff(hull) * [-0.25, 0.25]
    return breaks, np.where(np.isfinite(support), support, wider)


def _over_density(outer: FlatLaw, inner: FlatLaw, query: Query, marks: _Marks) -> Estimate:
    ends = _reach(outer, query, marks)[1]
    z, count = Point(*(np.broadcast_to(x, len(ends))[:, None] for x in query.z)), len(ends)
    own = np.column_stack([marks.own, marks.own_rungs[:, 0]])
    others = np.column_stack([marks.others, marks.others_rungs[:, 0]])
    if query.kind == "interval":
        others = np.column_stack([others, others + np.reshape(query.length, (-1, 1))])
    # An anchor is exact for the law whose corner it is, and the other's point is what is left.
    pairs = (Point(own, 0 * own), z.minus(Point(own))), (z.minus(Point(others)), Point(others, 0 * others))
    x, y = (Point(*map(np.column_stack, zip(*side, strict=True))) for side in zip(*pairs, strict=True))
    x = x._replace(hi=np.where(x.is_below(ends[:, :1]) | x.is_above(ends[:, 1:]), np.nan, x.hi))
    order = np.lexsort((x.lo, x.hi), axis=1)
    x, y = (Point(*(np.take_along_axis(a, order, 1) for a in point)) for point in (x, y))
    width, span = order.shape[1], np.fmax.reduce(x.hi, axis=1) - x.hi[:, 0]
    # Each law's rungs are measured in its own terms, since z may be too large to tell them apart. Seen from
    # one law's anchor, the other changes over the distance between them.
    far = np.broadcast_to(span[:, None, None] * [-1, 1], (count, width, 2))
    own, others = marks.own_rungs[:, None] - x.hi[..., None], y.hi[..., None] - marks.others_rungs[:, None]
    offsets = np.concatenate([own, others, far], axis=2)

    def estimate(panels: Panels) -> tuple[Array, Array, Array]:
        anchor, distances, widths = panels.owner // 2, *anchored.nodes_of(panels)
        steps = (distances * np.where(panels.owner % 2, 1.0, -1.0)[:, None]).ravel()
        at = np.repeat(anchor, NODES)
        own, other, asked = taken((outer, inner, query), at // width)
        here, there = (
            _moved(Point(p.hi.ravel()[at], p.lo.ravel()[at]), s) for p, s in ((x, steps), (y, -steps))
        )
        rest = asked.of(other, there, lambda: there.minus(Point(asked.length)))
        logs = _product(own._density_at(here).log(), rest).reshape(distances.shape)
        top, means, errors = row_means(logs + widths, mean_at_nodes)
        if (last := np.flatnonzero((panels.low == 0) & (panels.high < anchored.NEAREST))).size:
            # So near the anchor, the terms are a power of the distance.
            power = (logs[last, -1] - logs[last, NODES // 2]) / np.log(2) + 1
            whole = np.where(power > 1e-9, logs[last, -1] + np.log(panels.high[last] / power), np.inf)
            top[last], means[last], errors[last] = np.where(np.isnan(power), -np.inf, whole), 1, 0
        return top, means, errors

    total = refined(
        anchored.arms(x, ends, offsets),
        lambda panels: panels.owner // (2 * width),
        estimate,
        lambda panels: panels.high - panels.low > panels.high * 2.0**-44,
        anchored.halves,
        count,
        outer._is_approximate or inner._is_approximate,
    )
    return total.plus(_beyond(outer, inner, query, ends, marks))


def _moved(anchor: Point, step: Array) -> Point:
    """Add a step. Where that is not small beside the sum, rounding costs too little to matter."""
    point = anchor.minus(Point(-step))
    return point._replace(lo=where(abs(step) * 2.0**10 > abs(point.hi), 0.0, point.lo))


def _beyond(outer: FlatLaw, inner: FlatLaw, query: Query, ends: Array, marks: _Marks) -> Estimate:
    """Return the share of a tail that lies past the panels, where the inner law's is all but constant."""
    total = NOTHING
    for upper in (False, True) if query.kind == "side" else ():
        end = ends[:, int(upper)]
        mass = outer._side(end - (outer._is_discrete and not upper), upper).log()
        logs = _product(mass, query.of(inner, query.z.minus(Point(end)), lambda: query.start))
        total = total.plus(Estimate(np.where(end == outer._support()[upper], -np.inf, logs), 0.0))
    return total


def _over_counts(outer: FlatLaw, inner: FlatLaw, query: Query, marks: _Marks) -> Estimate:
    breaks, ends = _reach(outer, query, marks)
    z, count = query.z.hi[:, None], len(ends)
    low, high = columns_of(inner._support(), count).T
    # The inner law's function is constant on each side of its support.
    first = np.maximum(ends[:, 0], z[:, 0] - high - np.nan_to_num(query.length, posinf=0) - 1)
    last = np.minimum(ends[:, 1], z[:, 0] - low + 1)
    first = np.minimum(first, np.maximum(last, ends[:, 0]))
    ends = np.floor(np.column_stack([first, np.maximum(first, last)]))
    ends = ends.clip(*(columns_of([end], count) for end in outer._support()))
    spots = np.column_stack(
        [marks.own, z - marks.others, np.reshape(query.start.hi + 0 * query.z.hi, (-1, 1)) - marks.others]
    )
    cuts = [breaks, spots - 1, spots, spots + 1, ends - [1, 0]]
    length = np.diff(ends)
    is_jagged = any(law._is_approximate or law._is_host_only for law in (outer, inner))
    if (is_short := length <= (_MOST_JAGGED if is_jagged else 8 * NODES)).any():
        cuts.append(np.where(is_short, ends[:, :1] + np.arange(0, length[is_short].max(), NODES), np.nan))
    anchors = np.column_stack([ends, marks.own_rungs[:, 0], z - marks.others_rungs[:, :1]])

    def estimate(panels: Panels) -> tuple[Array, Array, Array]:
        nodes = Nodes(panels, True)
        own, other, asked = taken((outer, inner, query), np.repeat(panels.owner, NODES))
        x = nodes.x.ravel()
        logs = _product(own._density(x).log(), _beside_atom(other, asked, x)).reshape(nodes.x.shape)
        top, means, errors = row_means(logs + np.log(panels.high - panels.low)[:, None], nodes.mean)
        is_rough = nodes.is_rough & (np.maximum(-panels.low, panels.high) <= GREATEST_COUNT)
        return top, means, np.where(is_rough, 1.0, errors)

    total = refined(
        Panels.between(np.floor(np.column_stack(cuts)).clip(ends[:, :1] - 1, ends[:, 1:])),
        lambda panels: panels.owner,
        estimate,
        lambda panels: panels.can_split(True),
        lambda panels, rounds: panels.halves(anchors, True, rounds),
        count,
        outer._is_approximate or inner._is_approximate,
    )
    return total.plus(_beyond(outer, inner, query, ends, marks))
