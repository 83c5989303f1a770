"""Shares a batch of fits out among threads, or among Dask's workers."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs
import numpy as np

from distlib.core.arrays import Array, Shape, chunks_of, is_lazy, is_sparse, without_repeats
from distlib.core.extras import import_extra
from distlib.cpu.backend import threads_for
from distlib.dispatch.intake import to_host
from distlib.flat.arrays import module_of
from distlib.flat.chunks import computing_on, keep_freed_memory
from distlib.likelihood.arguments import Arguments
from distlib.likelihood.models import Model
from distlib.likelihood.observations import Observations, device_for, observed
from distlib.model.points import as_doubles
from distlib.search.verdict import Solution, solve

# The observations in a group of fits, which take their steps together.
_CPU_GROUP, _GPU_GROUP = 2**18, 2**24
_DENSE_BLOCK = 2**23


def solved(
    model: Model, given: Arguments, threads: int | None, progress: bool, origin: Shape = ()
) -> Solution:
    """Check the data, and fit the whole batch."""
    if any(map(is_lazy, given.everything)):
        return _solved_on_workers(model, given, threads or 1, progress)
    if any(map(is_sparse, given.everything)):
        return _solved_in_blocks(model, given, threads, progress)
    device, batch, length = device_for(given, model), given.batch_shape, given.shape[given.axis]
    limit = _CPU_GROUP if device == "cpu" else _GPU_GROUP
    # A user's own code is never run in threads that it did not ask for.
    workers = threads_for(math.prod(given.shape), threads) if device == "cpu" and model.has_scores else 1

    def in_thread(work: Callable[[Any], Any], task: Any) -> Any:
        with computing_on(device):
            return work(task)

    def in_threads(work: Callable[[Any], Any], tasks: list[Any]) -> Iterator[Any]:
        return map(work, tasks) if workers == 1 else pool.map(functools.partial(in_thread, work), tasks)

    def fitted(index: tuple[Any, ...]) -> Solution:
        group = group_of(whole, given, index, in_doubles=length <= limit)
        is_alone = workers > 1 and len(groups) == 1
        return solve(model, attrs.evolve(group, run=in_threads) if is_alone else group)

    threaded: Any = ThreadPoolExecutor(workers) if workers > 1 else contextlib.nullcontext()
    with computing_on(device, given.everything), threaded as pool:
        whole = observed(given, model, device, origin)
        if not math.prod(given.shape):
            return Solution.of_nothing(batch, sum(name not in given.fixed for name in model.domains))
        keep_freed_memory()
        groups, solutions = list(chunks_of(batch, max(limit // length, 1))), []
        if len(groups) == 1 and not progress:
            return joined([fitted(groups[0])], batch)
        with progress_bar(progress, math.prod(batch)) as advance:
            for solution in (in_threads if len(groups) > 1 else map)(fitted, groups):
                solutions.append(solution)
                advance(solution.size.size)
    return joined(solutions, batch)


def _solved_in_blocks(model: Model, given: Arguments, threads: int | None, progress: bool) -> Solution:
    """Fill in the zeros of sparse matrices for some of the fits at a time."""
    (count,), solutions = given.batch_shape, []
    step = max(_DENSE_BLOCK // given.shape[given.axis], 1)
    with progress_bar(progress, count) as advance:
        for start in range(0, count, step):
            index, origin = [slice(start, start + step)] * 2, [start] * 2
            index[given.axis], origin[given.axis] = slice(None), 0
            block = given.block(tuple(index)).each(lambda x: x.toarray() if is_sparse(x) else x)
            solutions.append(solved(model, block, threads, False, tuple(origin)))
            advance(solutions[-1].size.size)
    return joined(solutions, given.batch_shape)


def joined(solutions: list[Solution], batch: Shape) -> Solution:
    """Return those of consecutive groups as that of the batch."""
    fields = solutions[0] if len(solutions) == 1 else map(np.concatenate, zip(*solutions, strict=True))
    return Solution(*[x.reshape(batch + x.shape[1:]) for x in fields])


def group_of(
    whole: Observations, given: Arguments, index: tuple[Any, ...], *, in_doubles: bool = False
) -> Observations:
    """Return some of the fits, each with its observations in one row."""

    def in_rows(array: Array) -> Array:
        if array.ndim == 1:
            return (array if array is whole.x else without_repeats(array))[None]
        xp = module_of(array)
        compact = array if array is whole.x else without_repeats(array)
        order = [axis for axis in range(array.ndim) if axis != given.axis] + [given.axis]
        length = compact.shape[given.axis]
        turned = compact.transpose(*order)
        if array is not whole.x and turned.size == length:
            return turned.reshape(1, length)
        return xp.broadcast_to(turned, (*given.batch_shape, length))[index].reshape(-1, length)

    return whole.each((lambda x: as_doubles(in_rows(x))) if in_doubles else in_rows)


@contextlib.contextmanager
def progress_bar(wanted: bool, total: int) -> Iterator[Callable[[int], Any]]:
    """Yield what advances a bar by so many fits."""
    if not wanted:
        yield lambda _: None
        return
    with import_extra("tqdm.auto", "progress").tqdm(total=total, unit="fit") as bar:
        yield bar.update


def _solved_on_workers(model: Model, given: Arguments, threads: int, progress: bool) -> Solution:
    """Make a task of each chunk of fits, with all its observations."""
    dask, axis = import_extra("dask", "dask"), given.axis
    da = import_extra("dask.array", "dask")
    lazy = max(filter(is_lazy, given.everything), key=lambda x: x.size)
    chunks = [
        sizes if place != axis and sum(sizes) == length else (length,)
        for place, (sizes, length) in enumerate(zip(lazy.chunks, given.shape, strict=True))
    ]

    def blocks(x: Array) -> Array:
        own = tuple((1,) if length == 1 else sizes for length, sizes in zip(x.shape, chunks, strict=True))
        x = x.toarray() if is_sparse(x) else x
        return (x.rechunk(own) if is_lazy(x) else da.from_array(to_host(x), own, asarray=False)).to_delayed()

    delayed, places, tasks = given.each(blocks), [], []
    for block in np.ndindex(*map(len, chunks)):
        origin = tuple(sum(sizes[:i]) for sizes, i in zip(chunks, block, strict=True))
        shape = tuple(sizes[i] for sizes, i in zip(chunks, block, strict=True))
        own = delayed.each(lambda x, block=block: x[tuple(np.minimum(block, np.subtract(x.shape, 1)))])  # type: ignore[misc]
        tasks.append(dask.delayed(_solved_chunk)(model, own.arrays, own.fixed, axis, shape, threads, origin))
        place = [slice(start, start + length) for start, length in zip(origin, shape, strict=True)]
        places.append((*place[:axis], *place[axis + 1 :], ...))
    with progress_bar(progress, math.prod(given.batch_shape)) as advance:
        # A bar needs the results in instalments, whichever scheduler computes them.
        step = max(len(tasks) // 20, 4 * threads_for(2**40, None)) if progress else len(tasks)
        solutions: list[Solution] = []
        for start in range(0, len(tasks), step):
            solutions += dask.compute(*tasks[start : start + step])
            advance(sum(solution.size.size for solution in solutions[start:]))
    rank = len(given.batch_shape)
    whole = Solution(*(np.empty(given.batch_shape + x.shape[rank:], x.dtype) for x in solutions[0]))
    for (index, solution), field in itertools.product(zip(places, solutions, strict=True), range(len(whole))):
        whole[field][index] = solution[field]
    return whole


def _solved_chunk(
    model: Model, arrays: Any, fixed: Any, axis: int, shape: Shape, threads: int, origin: Shape
) -> Solution:
    return solved(model, Arguments(arrays, fixed, axis, shape), threads, False, origin)
