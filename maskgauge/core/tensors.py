"""torch tensors, on any device, as NumPy arrays. A caller who has one has imported torch."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]

_HOST = "cpu"
_LEAST_BYTES = 2_000_000  # less is copied sooner than its box is found
_NUMPY_FLOATS = ("torch.float16", "torch.float32", "torch.float64")
_WITHOUT_ARITHMETIC = ("torch.uint16", "torch.uint32", "torch.uint64")


def is_tensor(value: Any) -> bool:
    """Return whether `value` is a torch tensor."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def as_array(value: Any) -> NDArray[Any]:
    """Do what `np.asarray` does, also for a tensor on a GPU, with a gradient or in bfloat16."""
    if type(value) is np.ndarray or not is_tensor(value):
        return np.asarray(value)
    tensor = _plain(value)
    if tensor.is_floating_point() and str(tensor.dtype) not in _NUMPY_FLOATS:
        tensor = tensor.float()
    return np.asarray(tensor.numpy(force=True))


def in_their_box(
    first: Any, second: Any, margin: int | None, whole_axes: int = 0
) -> tuple[Any, Any, Shape, Shape]:
    """Copy from a GPU only the box in which either tensor is not 0, in one byte a voxel if it fits.

    The box has a `margin` wherever the image has one, and with None it is the whole image. The
    first `whole_axes` are not cut. Also returns the other axes' lengths, and the box's corner.
    Anything but two tensors of one shape on one GPU comes back as it is, with two empty tuples.
    """
    if not (on_a_gpu(first) and on_a_gpu(second)):
        return first, second, (), ()
    if (first.shape, first.device) != (second.shape, second.device):
        return first, second, (), ()
    first, second, torch = _plain(first), _plain(second), sys.modules["torch"]
    image, axes = tuple(first.shape[whole_axes:]), range(first.ndim)
    box = [slice(0, length) for length in image]
    if margin is not None and first.numel() * first.element_size() >= _LEAST_BYTES:
        either = torch.logical_or(first, second)
        shadows = [either.any([a for a in axes if a != axis]) for axis in axes[whole_axes:]]
        for axis, shadow in enumerate(
            np.split(as_array(torch.cat(shadows)), np.cumsum(image)[:-1])
        ):
            low, high = np.flatnonzero(shadow)[[0, -1]].tolist() if shadow.any() else (0, 0)
            box[axis] = slice(max(0, low - margin), high + 1 + margin)
    first, second = (_narrowed(tensor[(..., *box)]) for tensor in (first, second))
    return first, second, image, tuple(side.start for side in box)


def on_a_gpu(value: Any) -> bool:
    """Return whether `value` is a tensor whose box can be found on its device."""
    if type(value) is np.ndarray or not is_tensor(value) or value.device.type in (_HOST, "meta"):
        return False
    return value.ndim > 1 and not value.is_complex() and str(value.dtype) not in _WITHOUT_ARITHMETIC


def _plain(tensor: Any) -> Any:
    """Drop the gradient, and any subclass: MONAI's would carry its metadata through each call."""
    tensor = tensor.detach() if tensor.requires_grad else tensor
    return tensor.as_subclass(sys.modules["torch"].Tensor)


def _narrowed(tensor: Any) -> NDArray[Any]:
    torch = sys.modules["torch"]
    if tensor.element_size() > 1 and ((narrow := tensor.to(torch.uint8)) == tensor).all():
        tensor = narrow
    # Page-locked memory fills several times faster, and torch keeps it for the next call.
    copy = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=tensor.is_cuda)
    return as_array(copy.copy_(tensor))
