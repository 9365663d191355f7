"""A batch that is being collected, as it is stored: its job and tasks, the events since, and the log that they make."""
