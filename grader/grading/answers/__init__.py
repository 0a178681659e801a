"""Where written and plotted answers go, and how they are found again. Nothing is run."""
