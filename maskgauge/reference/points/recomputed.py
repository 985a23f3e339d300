"""A differentiable sum that keeps one term in memory at a time. Importing this needs torch."""

from collections.abc import Callable
from typing import Any

import torch


class RecomputedSum(torch.autograd.Function):
    """The sum of ``function(part, values)`` over parts. The backward pass computes each again.

    `torch.utils.checkpoint` would keep a small graph for each part, and these pin the freed blocks
    between them, so that the process grows as if nothing were freed.
    """

    @staticmethod
    def forward(
        context: Any, function: Callable[[Any, Any], Any], parts: list[Any], values: torch.Tensor
    ) -> torch.Tensor:
        context.function, context.parts = function, parts
        context.save_for_backward(values)
        total = values.new_zeros(())
        for part in parts:
            total += function(part, values)
        return total

    @staticmethod
    def backward(context: Any, outer: torch.Tensor) -> tuple[None, None, torch.Tensor]:
        (values,) = context.saved_tensors
        gradient, again = torch.zeros_like(values), torch.is_grad_enabled()
        with torch.enable_grad():
            for part in context.parts:
                term = context.function(part, values)
                gradient += torch.autograd.grad(term, values, create_graph=again)[0]
        return None, None, outer * gradient
