"""Which submissions share what is rare in their class. It runs nothing, and changes no mark."""
