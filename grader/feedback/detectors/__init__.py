"""Each looks at one wrong result in its own way, and reports a finding or nothing."""
