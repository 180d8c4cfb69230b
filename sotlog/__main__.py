"""`python -m sotlog`."""

from sotlog.cli.main import main

main()
