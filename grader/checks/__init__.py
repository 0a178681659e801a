"""The API with which authors declare checks, the code that runs a check, and the key's format."""
