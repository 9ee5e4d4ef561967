"""Lets MLproject run the checkout's own code, as `python src`, without installing it."""

from straddled.cli import main

main()
