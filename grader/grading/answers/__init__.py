"""Gives written and plotted answers a place in the stub, and finds them again. Nothing is run.

`finding` is the way in. It reads the submission's files (`files`, `cells`), shares their cells out
among the questions (`sections`), and looks elsewhere for an answer that is missing (`unaccounted`).
"""
