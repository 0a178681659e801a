"""The edits that the search tries only in code that uses PyTorch."""
