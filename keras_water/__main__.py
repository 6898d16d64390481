"""`python -m keras_water`."""

from keras_water.cli.app import main

main()
