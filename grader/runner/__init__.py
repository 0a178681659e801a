"""Runs student code in worker processes, under limits. It never holds an expected value."""
