"""NIR's stateless nodes as sparse matrices on flattened tensors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dendrogate.errors import InputError
from dendrogate.formats.nir.graph import Node
from dendrogate.network import limits

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Map:
    """output = ``matrix`` @ input + ``bias``, in C order; no matrix passes the input on."""

    shape: Shape
    matrix: Any = None
    bias: NDArray[np.float64] | float = 0.0


def spread(name: str, values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """A parameter as one value for each element of a tensor."""
    if values.size == math.prod(shape):
        return values.ravel()
    try:
        return np.broadcast_to(values, shape).ravel()
    except ValueError:
        raise InputError(
            f"{name} has the shape {values.shape}, but the node's signal has {shape}"
        ) from None


def check_size(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,.0f} {what} is past the limit of {limit:,}")


def linear_map(node: Node, shape: Shape) -> Map:
    """What ``node`` does to a signal of ``shape``."""
    match node.kind:
        case "Linear" | "Affine":
            return _dense(node, shape)
        case "Scale":
            return Map(shape, sparse.diags_array(spread("scale", node.numbers("scale"), shape)))
        case "Flatten":
            axes = [int(node.numbers(key, 0).flat[0]) for key in ("start_dim", "end_dim")]
            first, last = (min(axis + len(shape) * (axis < 0), len(shape) - 1) for axis in axes)
            if not 0 <= first <= last:
                raise InputError(f"it cannot flatten the axes {axes} of a signal of {shape}")
            return Map((*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))
        case "Conv1d" | "Conv2d":
            return _convolution_node(node, shape, dimensions=int(node.kind[4]))
        case "SumPool2d" | "AvgPool2d":
            kernel = _whole(node, "kernel_size", 2)
            channels = math.prod(shape[:-2])
            check_size(channels * math.prod(kernel), limits.SYNAPSES, "synapses")
            weight = np.ones((channels, 1, *kernel))
            weight /= math.prod(kernel) if node.kind == "AvgPool2d" else 1
            return _convolution(node, weight, channels, (channels, *shape[-2:]))
        case _:
            return Map(shape)


def _dense(node: Node, shape: Shape) -> Map:
    weight = node.numbers("weight")
    while weight.ndim > 2 and len(weight) == 1:
        weight = weight[0]
    size = math.prod(shape)
    if weight.ndim != 2 or not weight.size or weight.shape[1] not in (size, shape[-1]):
        raise InputError(f"a weight of shape {weight.shape} does not take a signal of {shape}")
    copies = size // weight.shape[1]
    check_size(copies * np.count_nonzero(weight), limits.SYNAPSES, "synapses")
    out = (*shape[:-1], len(weight)) if copies > 1 else (len(weight),)
    check_size(math.prod(out), limits.LINES, "outputs")
    matrix = sparse.csr_array(weight)
    if copies > 1:
        matrix = sparse.kron(sparse.eye_array(copies), matrix, format="csr")
    return Map(out, matrix, spread("bias", node.numbers("bias", 0), out))


def _whole(node: Node, name: str, dimensions: int, least: int = 1) -> list[int]:
    values = spread(name, node.numbers(name, least), (dimensions,))
    if (values < least).any() or (values % 1).any() or (values > limits.LINES).any():
        raise InputError(f"{name} is {values.tolist()}; it must be whole numbers from {least} up")
    return values.astype(int).tolist()


def _convolution_node(node: Node, shape: Shape, dimensions: int) -> Map:
    weight, (groups,) = node.numbers("weight"), _whole(node, "groups", 1)
    if weight.ndim != dimensions + 2 or not weight.size or len(weight) % groups:
        raise InputError(f"a weight of shape {weight.shape} is no kernel for {groups} groups")
    channels = weight.shape[1] * groups
    space = shape[-dimensions:]
    if node.fields.get("input_shape") is not None and channels * math.prod(space) != math.prod(
        shape
    ):
        space = tuple(_whole(node, "input_shape", dimensions))
    if len(space) != dimensions or channels * math.prod(space) != math.prod(shape):
        raise InputError(f"it takes {channels} channels, but gets a signal of {shape}")
    applied = _convolution(node, weight, groups, (channels, *space))
    bias = spread("bias", node.numbers("bias", 0), (len(weight),))
    return Map(applied.shape, applied.matrix, np.repeat(bias, math.prod(applied.shape[1:])))


def _convolution(node: Node, weight: NDArray[np.float64], groups: int, shape: Shape) -> Map:
    """Cross-correlation with zero padding, as in PyTorch."""
    space, kernel = np.array(shape[1:]), np.array(weight.shape[2:])
    if len(space) != len(kernel):
        raise InputError(f"it takes an image, but gets a signal of {shape[1:]}")
    stride, dilation = (np.array(_whole(node, key, len(kernel))) for key in ("stride", "dilation"))
    reach = dilation * (kernel - 1)
    if isinstance(padding := node.fields.get("padding"), str):
        added = reach * (padding == "same")
    else:
        added = 2 * np.array(_whole(node, "padding", len(kernel), least=0))
    out = ((space + added - reach - 1) // stride + 1).tolist()
    if min(out) < 1:
        raise InputError(f"its kernel is larger than its signal of {shape}")
    check_size(weight.size * math.prod(out), limits.SYNAPSES, "synapses")
    check_size(len(weight) * math.prod(out), limits.LINES, "outputs")

    # Every output place with every tap of the kernel, less those that fall in the padding.
    places = np.indices(out).reshape(len(out), -1).T
    taps = np.indices(kernel.tolist()).reshape(len(out), -1).T
    seen = places[:, None] * stride - added // 2 + taps * dilation
    place, tap = np.nonzero(((seen >= 0) & (seen < space)).all(axis=2))
    pixel = np.ravel_multi_index(tuple(seen[place, tap].T), shape[1:])
    channel_out, within_group = np.indices(weight.shape[:2])[..., None]
    channel_in = channel_out // (len(weight) // groups) * weight.shape[1] + within_group
    values = weight.reshape(*weight.shape[:2], -1)[:, :, tap]
    rows, columns = channel_out * len(places) + place, channel_in * space.prod() + pixel
    matrix = sparse.csr_array(
        (values.ravel(), (rows.ravel(), columns.ravel())),
        shape=(len(weight) * len(places), math.prod(shape)),
    )
    return Map((len(weight), *out), matrix)
