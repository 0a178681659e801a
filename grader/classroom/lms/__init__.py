"""The files that learning-management systems give out and take back."""
