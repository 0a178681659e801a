"""Builds keys, by running an author's solutions in workers like any submission."""
