"""Trained detectors as folders, and the Detector that runs one without TensorFlow."""
