"""Reverse-mode differentiation of NumPy code."""

from .tensor import Tensor

__all__ = ["Tensor"]
