"""Makes the stub that students get, from a reference in which the solutions are marked."""
