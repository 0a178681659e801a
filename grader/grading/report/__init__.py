"""Shows a result: in a terminal, as an HTML page, and as JUnit XML. Also renders handouts."""
