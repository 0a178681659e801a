"""Finds work that is right, but has another name, or is called or read in another way.

Start reading at `advising.py`.
"""
