"""A convolution as a dense layer on patches, and the block of the data that lies under each of its outputs."""

import math
from typing import NamedTuple

import numpy as np

from ...nn.probing import Call

HALO = 0.15  # the weight of the cells around a block, which give spare channels work
MOST_BLOCK_CELLS = 1000


class Sites(NamedTuple):
    """Some outputs of a layer: for each, the example, and its position along each axis."""

    examples: np.ndarray
    positions: tuple[np.ndarray, ...]

    @classmethod
    def chosen(cls, examples: int, grid: tuple[int, ...], most: int, rng: np.random.Generator) -> "Sites":
        count = examples * math.prod(grid)
        places = np.arange(count) if count <= most else rng.choice(count, most, replace=False)
        example, *positions = np.unravel_index(places, (examples, *grid))
        return cls(example, tuple(positions))


def patches(inputs: np.ndarray, call: Call, sites: Sites) -> np.ndarray:
    """What the kernel multiplies at each site, as (sites, fan in)."""
    window = call.window
    if not window.sizes:
        return inputs[sites.examples, *sites.positions]
    taps = []
    for axis, position in enumerate(sites.positions):
        offsets = np.arange(window.sizes[axis]) * window.dilations[axis] - window.padding[axis]
        stride = window.strides[axis]
        if window.transposed:
            source, remainder = np.divmod(position[:, None] - offsets, stride)
            taps.append(np.where(remainder == 0, source, -1))
        else:
            taps.append(position[:, None] * stride + offsets)
    values, inside = _gather(inputs, sites.examples, taps)
    return (values * inside).reshape(len(values), -1)


def blocks_under(
    canvas: np.ndarray, grid: tuple[int, ...], steps: np.ndarray, sizes: np.ndarray, sites: Sites
) -> np.ndarray:
    """The data around each site, as (sites, values), with a faint halo.

    The `canvas` is the data as (examples, *axes, channels). The grid is centred on it, with `steps` cells between its
    positions, and a block has `sizes` cells along each axis.
    """
    if not grid:
        return canvas.reshape(len(canvas), -1)[sites.examples]
    most = max((MOST_BLOCK_CELLS / canvas.shape[-1]) ** (1 / len(grid)), 1)
    taps = []
    weights = np.ones((), np.float32)
    for axis, position in enumerate(sites.positions):
        size = max(round(sizes[axis]), 1)
        halo = max(size // 2, 1)
        offsets = np.arange(-halo, size + halo, math.ceil((size + 2 * halo) / most) if size > 2 else 1)
        centre = canvas.shape[axis + 1] / 2 + (position + 0.5 - grid[axis] / 2) * steps[axis]
        taps.append(np.floor(centre - size / 2 + 0.01).astype(int)[:, None] + offsets)
        along = np.where((offsets >= 0) & (offsets < size), 1, HALO).astype(np.float32)
        weights = np.minimum(weights[..., None], along)
    values, _ = _gather(canvas, sites.examples, taps)
    return (values * weights[..., None]).reshape(len(values), -1)


def _gather(array: np.ndarray, examples: np.ndarray, taps: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The cells at each site's taps, as (sites, *taps, channels), and which lie inside. The others repeat the edge."""
    flat = examples
    inside = np.ones(len(examples), bool)
    for axis, along in enumerate(taps):
        length = array.shape[axis + 1]
        along = along.reshape(len(along), *[1] * axis, -1)
        flat = flat[..., None] * length + np.clip(along, 0, length - 1)
        inside = inside[..., None] & (along >= 0) & (along < length)
    return array.reshape(-1, array.shape[-1]).take(flat, axis=0), inside[..., None]
