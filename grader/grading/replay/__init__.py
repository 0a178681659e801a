"""Makes a failing call again in the student's own process: in a debugger, or from a script."""
