"""What runs inside a worker, the process that holds student code and never a key."""
