"""Each looks at one wrong result in its own way, and gives a sentence or nothing."""
