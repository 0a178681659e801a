"""Takes the tasks in order, and gives each a verdict. It writes no advice."""
