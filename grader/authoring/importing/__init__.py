"""Turns an Otter or nbgrader master notebook into an assignment. Start at `importer.py`."""
