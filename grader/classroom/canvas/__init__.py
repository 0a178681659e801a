"""Pulling submissions from Canvas, and pushing marks to it. It needs the `canvas` extra."""
