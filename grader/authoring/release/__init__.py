"""Starts new assignments, and prepares the files that are handed out to students."""
