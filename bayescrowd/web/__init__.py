"""The pages and routes of a served batch."""
