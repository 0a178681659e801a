"""The marking pages, and their server. Only these need the `review` extra."""
