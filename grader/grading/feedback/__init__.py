"""Turns verdicts into messages, suspect lines and figures. Nothing here can change a mark."""
