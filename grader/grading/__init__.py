"""Takes one submission through marking and feedback, to a `Result` and its report."""
