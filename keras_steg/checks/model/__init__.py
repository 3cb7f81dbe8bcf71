"""The check that runs a trained model, and the statistics that judge its evidence."""
