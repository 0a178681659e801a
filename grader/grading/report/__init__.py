"""A result, shown: in a terminal, as a page, and as JUnit XML."""
