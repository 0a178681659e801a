"""Marking by hand, which `grade review` serves.

A batch stores each student's answers and code in a SQLite database (`material`, `intake`).
Markers change marks in a browser (`web`, `queue`, `editing`), and the next batch turns those marks
into points (`scoring`). `records` defines what is stored, and is the place to start reading.
"""
