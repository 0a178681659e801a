"""The parts of a small transformer."""
