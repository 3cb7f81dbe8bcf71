"""Train a model and write it as a preset. Run it again with the same flags to resume."""

from absl import flags

from keras_steg.cli import train

if __name__ == "__main__":
    flags.adopt_module_key_flags(train)
    train.main()
