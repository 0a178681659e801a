"""Proves that an assignment's checks pass right work and catch wrong work."""
