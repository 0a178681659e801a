"""Walks through the graph that a calculation leaves behind."""


def topological_order(root):
    """List root and every tensor that it was made from, once each, with parents before children."""
    ### BEGIN SOLUTION
    order, seen = [], set()

    def visit(node):
        if node not in seen:
            seen.add(node)
            for parent in node.parents:
                visit(parent)
            order.append(node)

    visit(root)
    return order
    ### END SOLUTION
