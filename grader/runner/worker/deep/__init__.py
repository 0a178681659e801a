"""What a worker does for PyTorch and JAX. It is imported only for assignments that use them."""
