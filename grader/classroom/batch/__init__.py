"""Grades a class: from a download to marks, reports and a picture of the whole."""
