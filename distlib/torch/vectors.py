"""The laws in PyTorch whose parameters are vectors."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from distlib.core.storage import storage_of
from distlib.finite.weighted import rounding_of_sum
from distlib.gradients.classes import family_classes
from distlib.torch.laws import Law, Univariate
from torch import Tensor


class _Weighted(Law):
    """A law of a row of weights. As in PyTorch, its attributes are normalised, whichever it was given."""

    @property
    def probs(self) -> Tensor:
        """The probabilities."""
        return self._in_form("p")

    @property
    def _param(self) -> Tensor:
        """The row as it was given, under PyTorch's name for that."""
        return self._parameters()[-1]

    def _in_form(self, name: str) -> Tensor:
        given, is_log = self._param, self._names[-1] == "logits"
        if is_log:
            return given.log_softmax(-1) if name == "logits" else given.softmax(-1)
        p = given / given.sum(-1, keepdim=True)
        # The inner choice keeps the logarithm of zero out of the gradient.
        return torch.where(p == 0, -math.inf, torch.where(p == 0, 1, p).log()) if name == "logits" else p

    def _held(self, name: str) -> Any:
        return super()._held("_param" if name in self._forms else name)

    def _replace(self, name: str, value: Any) -> None:
        super()._replace("_param" if name in self._forms else name, value)


class _Index(_Weighted, Univariate, torch.distributions.Categorical):
    """A law of an index into its row. It is also PyTorch's class, so a mixture takes it for its weights."""

    enumerate_support = torch.distributions.Categorical.enumerate_support

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return int64 draws of the shape ``sample_shape + batch_shape``."""
        return self._constant_draws(sample_shape, torch.int64)

    @property
    def _num_events(self) -> int:
        return int(self._inputs()[-1].shape[-1])


class _Counts(_Weighted):
    """A law of counts with a given total, which they would miss if any of them were rounded."""

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return counts of the shape ``sample_shape + batch_shape + event_shape``, in at least 32 bits."""
        dtype, total = torch.promote_types(self._dtype, torch.float32), self._inputs()[0]
        greatest = int(storage_of(dtype).greatest_whole)
        if self._is_checking() and not torch._is_all_true(total <= greatest):
            raise ValueError(
                f"{self._names[0]} must be at most {greatest} for counts of {dtype}, got {total}: "
                f"give {self._names[-1]} in float64"
            )
        return self._constant_draws(sample_shape, dtype)

    def _validate_sample(self, value: Tensor) -> None:
        # PyTorch adds the counts in their own dtype.
        super()._validate_sample(value.double())


class _Proportions(Law):
    def _validate_sample(self, value: Tensor) -> None:
        # PyTorch allows a sum to miss one by 1e-6, which is less than a 16-bit draw's rounding.
        total = value.detach().double().sum(-1, keepdim=True)
        is_near = (total - 1).abs() <= rounding_of_sum(value, self.event_shape[0])
        super()._validate_sample(value.detach() / torch.where(is_near, total, 1) if value.dim() else value)


CLASSES = list(family_classes({"index": _Index, "counts": _Counts, "proportions": _Proportions}, __name__))
globals().update({cls.__name__: cls for cls in CLASSES})
