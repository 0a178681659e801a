"""Makes copies of a student's program that can be watched, or run with one edit."""
