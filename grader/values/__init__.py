"""What arguments and results may be: how they travel, and how they are compared and shown."""
