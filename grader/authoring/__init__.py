"""Everything that needs a solution: keys, stubs, validation and releases."""
