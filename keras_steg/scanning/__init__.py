"""From streams to windows, evidence and verdicts."""
