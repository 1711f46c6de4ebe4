"""Compiled loops over pictures in lanes.

numba reloads a cached function unless its own file changed, so all that they call is here.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, prange, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
PART = 8  # lanes that fit one register
TILE = 256  # values of a group that stay in the nearest cache
Block = tuple[int, ...]  # its length, which the compiler knows, is the maps summed at a time
ONE: Block = (0,)


class Products(NamedTuple):
    """Lists what a convolution multiplies. A place is the number of a vector within its group.

    After a run's terms come three more, with a spare row of weights, so that they can go in fours.
    """

    terms: np.ndarray  # an input's place, from its pixel's first input on; and a row of weights
    pixels: np.ndarray  # the places of a pixel's first input and of its first output
    runs: np.ndarray  # where some terms start and stop, and where the pixels that have them do


@njit(cache=True, parallel=True)
def convolve(
    x: np.ndarray, weight: np.ndarray, bias: np.ndarray, plan: Any, block: Block, out: np.ndarray
) -> None:
    """Convolve `x` into `out`.

    Both have a row for each group, and `weight` has a column for each output map.
    """
    terms, pixels, runs, maps = plan.terms, plan.pixels, plan.runs, len(bias)
    for group in prange(len(x)):
        values, results = x[group], out[group]
        for run in range(len(runs)):
            mine = terms[runs[run, 0] : runs[run, 1]]
            for m in range(0, maps, len(block)):
                for pixel in range(runs[run, 2], runs[run, 3]):
                    first, sums = pixels[pixel, 0], _spread(bias, m, block, LANES)
                    for term in range(len(mine)):
                        (inputs,) = _load(
                            values, (first + mine[term, 0]) * LANES, ONE, LANES, LANES
                        )
                        weights = _spread(weight, mine[term, 1] * maps + m, block, LANES)
                        sums = _add_products(sums, inputs, weights)
                    _store(results, (pixels[pixel, 1] + m) * LANES, sums)


@njit(cache=True, parallel=True)
def correlate(
    x: np.ndarray, gradient: np.ndarray, plan: Any, block: Block, sums: np.ndarray
) -> None:
    """Adds the weights' gradient to `sums`, of (thread, row of weights, map, PART). After the spare
    row comes the bias's.
    """
    terms, pixels, runs, (threads, rows, maps, _) = plan.terms, plan.pixels, plan.runs, sums.shape
    one = np.ones(1, x.dtype)
    for thread in prange(threads):
        totals = sums[thread]
        for group in range(thread, len(x), threads):
            values, slopes = x[group], gradient[group]
            for run in range(len(runs)):
                mine = pixels[runs[run, 2] : runs[run, 3]]
                for m in range(0, maps, len(block)):
                    a = _load(totals, ((rows - 1) * maps + m) * PART, block, PART, PART)
                    for pixel in range(len(mine)):
                        for lane in range(0, LANES, PART):
                            at = (mine[pixel, 1] + m) * LANES + lane
                            by = _load(slopes, at, block, PART, LANES)
                            a = _add_products(a, _spread(one, 0, ONE, PART)[0], by)
                    _store(totals, ((rows - 1) * maps + m) * PART, a)
                for term in range(runs[run, 0], runs[run, 1], 4):
                    t = terms[term : term + 4]
                    i, j, k, n = t[0, 0] * LANES, t[1, 0] * LANES, t[2, 0] * LANES, t[3, 0] * LANES
                    for m in range(0, maps, len(block)):
                        a = _load(totals, (t[0, 1] * maps + m) * PART, block, PART, PART)
                        b = _load(totals, (t[1, 1] * maps + m) * PART, block, PART, PART)
                        c = _load(totals, (t[2, 1] * maps + m) * PART, block, PART, PART)
                        d = _load(totals, (t[3, 1] * maps + m) * PART, block, PART, PART)
                        for pixel in range(len(mine)):
                            for lane in range(0, LANES, PART):
                                at = (mine[pixel, 1] + m) * LANES + lane
                                by = _load(slopes, at, block, PART, LANES)
                                at = mine[pixel, 0] * LANES + lane
                                a = _add_products(a, _load(values, at + i, ONE, PART, PART)[0], by)
                                b = _add_products(b, _load(values, at + j, ONE, PART, PART)[0], by)
                                c = _add_products(c, _load(values, at + k, ONE, PART, PART)[0], by)
                                d = _add_products(d, _load(values, at + n, ONE, PART, PART)[0], by)
                        _store(totals, (t[0, 1] * maps + m) * PART, a)
                        _store(totals, (t[1, 1] * maps + m) * PART, b)
                        _store(totals, (t[2, 1] * maps + m) * PART, c)
                        _store(totals, (t[3, 1] * maps + m) * PART, d)


@njit(cache=True)
def pool(x: np.ndarray, size: int, out: np.ndarray, places: np.ndarray) -> None:
    """Max-pool `x`, whose axes are (group, row, column, channel).

    `places` gets where in its window each maximum lies.
    """
    _, height, width, channels = x.shape
    counting = np.arange(size * size).astype(x.dtype)
    for group, row, column in np.ndindex(out.shape[:3]):
        corner = ((group * height + row * size) * width + column * size) * channels
        to = ((group * out.shape[1] + row) * out.shape[2] + column) * channels
        for at in range(0, channels, LANES):
            (best,), (where,) = (
                _load(x, corner + at, ONE, LANES, LANES),
                _spread(counting, 0, ONE, LANES),
            )
            for down in range(size):
                for across in range(size):
                    (values,) = _load(
                        x, corner + (down * width + across) * channels + at, ONE, LANES, LANES
                    )
                    (place,) = _spread(counting, down * size + across, ONE, LANES)
                    where = _choose(values, ">", best, place, where)
                    best = _choose(values, ">", best, values, best)
            _store(out, to + at, (best,))
            _store(places, to + at, (where,))


@njit(cache=True)
def unpool(gradient: np.ndarray, size: int, places: np.ndarray, out: np.ndarray) -> None:
    _, height, width, channels = out.shape
    counting = np.arange(size * size).astype(out.dtype)
    (zeros,) = _spread(counting, 0, ONE, LANES)
    for group, row, column in np.ndindex(gradient.shape[:3]):
        corner = ((group * height + row * size) * width + column * size) * channels
        start = ((group * gradient.shape[1] + row) * gradient.shape[2] + column) * channels
        for down in range(size):
            for across in range(size):
                (place,) = _spread(counting, down * size + across, ONE, LANES)
                for at in range(0, channels, LANES):
                    (slopes,) = _load(gradient, start + at, ONE, LANES, LANES)
                    (where,) = _load(places, start + at, ONE, LANES, LANES)
                    to = corner + (down * width + across) * channels + at
                    _store(out, to, (_choose(where, "==", place, slopes, zeros),))


@njit(cache=True)
def enter(rows: np.ndarray, chosen: np.ndarray, places: np.ndarray, laned: np.ndarray) -> None:
    """Add to each place of `laned`, whose axes are (group, value, lane), the rows that are chosen
    for it.
    """
    tile = np.empty((LANES, TILE), rows.dtype)
    for group in range(len(laned)):
        mine = [pair for pair in range(len(places)) if places[pair] // LANES == group]
        for start in range(0, rows.shape[1], TILE):
            tile[:] = 0
            for pair in mine:
                row, line = rows[chosen[pair], start : start + TILE], tile[places[pair] % LANES]
                for i in range(len(row)):
                    line[i] += row[i]
            into = laned[group, start : start + TILE]
            for i in range(len(into)):
                for lane in range(LANES):
                    into[i, lane] = tile[lane, i]


@njit(cache=True)
def leave(laned: np.ndarray, places: np.ndarray, chosen: np.ndarray, rows: np.ndarray) -> None:
    for group in range(len(laned)):
        mine = [pair for pair in range(len(places)) if places[pair] // LANES == group]
        for start in range(0, rows.shape[1], TILE):
            tile = laned[group, start : start + TILE]
            for pair in mine:
                row, lane = rows[chosen[pair], start:], np.uint64(places[pair] % LANES)
                for i in range(len(tile)):
                    row[i] = tile[i, lane]


@njit(cache=True)
def distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = np.zeros(len(rows), np.int64)  # the length without trailing zeros, then a hash
    for at in range(len(rows)):
        row, total, length = rows[at], np.uint32(0), 0
        for start in range(0, len(row), 64):
            run, seen = row[start : start + 64], np.uint32(0)
            for i in range(len(run)):
                seen = np.uint32(seen | run[i])
            if seen:
                length = start + len(run)
                for i in range(len(run)):
                    total = np.uint32(
                        total + (run[i] ^ run[i] >> 15) * np.uint32(2 * (start + i) + 1)
                    )
        keys[at] = length << 32 | total
    order = np.argsort(keys, kind="mergesort")
    is_new, which = np.ones(len(rows), np.bool_), np.zeros(len(rows), np.int64)
    for place in range(1, len(rows)):
        at, before = order[place], order[place - 1]
        if keys[at] == keys[before]:
            is_new[place] = (rows[at, : keys[at] >> 32] != rows[before, : keys[at] >> 32]).any()
        which[at] = which[before] + is_new[place]
    return order[is_new], which


@njit(cache=True)
def add_noise(values: np.ndarray, quantiles: np.ndarray, seed: int, out: np.ndarray) -> None:
    """Add noise to the values.

    Each 16 bits of Steele, Lea and Flood's SplitMix64 pick one of 65,536 quantiles.
    """
    for i in range(len(values) // 4):
        word = np.uint64(seed) + np.uint64(i) * np.uint64(0x9E3779B97F4A7C15)
        word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        word ^= word >> np.uint64(31)
        for j in range(4):
            out[4 * i + j] = values[4 * i + j] + quantiles[np.uint16(word >> np.uint64(16 * j))]


class _Vector(types.Type):
    """The type of numbers that one instruction works on together.

    Without it, the compiler keeps sums in memory.
    """

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        number = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(number, vector.count))


def _instruction(definition: Any) -> Any:
    """Make `definition` a numba intrinsic. Its callers leave out its first argument."""
    return intrinsic(prefer_literal=True)(definition)


def _address(context: Any, builder: Any, array: Any, arguments: Any, further: int) -> Any:
    """Return the address that lies `further` numbers after `array.flat[at]`, where `array` and `at`
    are the first two arguments.
    """
    data = context.make_array(array)(context, builder, arguments[0]).data
    return builder.gep(data, [builder.add(arguments[1], arguments[1].type(further))])


@_instruction
def _load(_typing: Any, array: Any, at: Any, block: Any, count: Any, step: Any) -> Any:
    """Load a vector of `count` numbers for each item of `block`. The vectors lie `step` apart."""
    vector, apart = _Vector(array.dtype, count.literal_value), step.literal_value

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(vector).as_pointer()
        starts = [which * apart for which in range(len(block))]
        found = (_address(context, builder, array, arguments, start) for start in starts)
        return cgutils.pack_array(
            builder, [builder.load(builder.bitcast(a, kind), align=4) for a in found]
        )

    return types.UniTuple(vector, len(block))(array, types.intp, block, count, step), build


@_instruction
def _store(_typing: Any, array: Any, at: Any, vectors: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for which, vector in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            address = _address(context, builder, array, arguments, which * vector.type.count)
            builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=4)

    return types.void(array, types.intp, vectors), build


@_instruction
def _spread(_typing: Any, array: Any, at: Any, block: Any, count: Any) -> Any:
    """Load a number for each item of `block`, and repeat it `count` times as a vector."""
    vector = _Vector(array.dtype, count.literal_value)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty, found = context.get_value_type(vector)(None), []
        everywhere = ir.VectorType(cgutils.int32_t, vector.count)(None)
        for which in range(len(block)):
            number = builder.load(_address(context, builder, array, arguments, which))
            first = builder.insert_element(empty, number, cgutils.int32_t(0))
            found.append(builder.shuffle_vector(first, empty, everywhere))
        return cgutils.pack_array(builder, found)

    return types.UniTuple(vector, len(block))(array, types.intp, block, count), build


@_instruction
def _add_products(_typing: Any, sums: Any, one: Any, others: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, factors = (cgutils.unpack_tuple(builder, arguments[at]) for at in (0, 2))
        products = [builder.fmul(arguments[1], f, flags=["contract"]) for f in factors]
        pairs = zip(products, totals, strict=True)
        return cgutils.pack_array(builder, [builder.fadd(*p, flags=["contract"]) for p in pairs])

    return sums(sums, one, others), build


@_instruction
def _choose(_typing: Any, a: Any, relation: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        holds = builder.fcmp_ordered(relation.literal_value, arguments[0], arguments[2])
        return builder.select(holds, arguments[3], arguments[4])

    return then(a, relation, b, then, otherwise), build
