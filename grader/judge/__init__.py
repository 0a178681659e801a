"""Runs checks against a submission, and works out what to tell its author."""
