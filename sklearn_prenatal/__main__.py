"""Run the command line as ``python -m sklearn_prenatal``."""

from .cli import main

if __name__ == "__main__":
    main()
