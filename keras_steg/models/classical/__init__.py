"""Hand-made statistics with an SVM. They store plain arrays, never pickles."""
