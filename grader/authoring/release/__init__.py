"""What is handed out: starter files, new assignments, releases and autograder bundles."""
