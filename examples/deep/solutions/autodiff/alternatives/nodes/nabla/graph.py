"""Kahn's algorithm, with no recursion."""

from collections import Counter


def topological_order(root):
    children, found = Counter(), [root]
    for node in found:
        for parent in node.parents:
            if not children[id(parent)]:
                found.append(parent)
            children[id(parent)] += 1
    ready = [root]
    for node in ready:
        for parent in node.parents:
            children[id(parent)] -= 1
            if not children[id(parent)]:
                ready.append(parent)
    return ready[::-1]
