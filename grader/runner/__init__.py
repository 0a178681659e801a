"""The only door to student code. It holds no expected value."""
