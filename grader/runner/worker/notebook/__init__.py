"""Runs a whole notebook in one worker, and its imported tests in another."""
