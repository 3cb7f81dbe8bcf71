"""Speech codecs: what their bits mean, and how to make them."""
