"""Pulls submissions from Canvas, and pushes marks to it. This needs the `canvas` extra."""
