"""Marking by hand: what there is to mark, what markers did, and what that comes to."""
