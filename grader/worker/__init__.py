"""The process that runs student code, and the grader's line to it."""
