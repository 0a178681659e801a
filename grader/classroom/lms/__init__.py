"""Reads and writes the files of a learning-management system (LMS), such as Canvas or Moodle."""
