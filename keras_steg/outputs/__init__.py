"""What becomes of results: printing, the report and saved evidence."""
