"""Gradescope: the autograder's zip, and the program that runs inside it."""
