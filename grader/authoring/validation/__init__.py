"""Grades the grader: proves that an assignment's checks pass right work and catch wrong work."""
