"""Walks through the graph that a calculation leaves behind."""


def topological_order(root):
    """List root and every tensor that it was made from, once each, with parents before children."""
    # Your code here
    raise NotImplementedError
