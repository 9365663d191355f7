"""What the votes say of a task's class, for any set of votes, new or old."""
