"""Grading from inside a running notebook: its cells, its warm host, and the file to hand in."""
