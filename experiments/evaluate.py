"""Measure presets by method, rate and window length. Writes results.csv and plots."""

from absl import flags

from keras_steg.cli import evaluate

if __name__ == "__main__":
    flags.adopt_module_key_flags(evaluate)
    evaluate.main()
