"""Makes the stub that students get, from a reference that has solution markers."""
