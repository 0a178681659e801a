"""What an assignment is written in: tasks, checks, cases and mistakes."""
