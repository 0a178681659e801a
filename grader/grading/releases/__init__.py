"""Gets a release from where it is hosted, keeps it up to date, and says which release it is."""
