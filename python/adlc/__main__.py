"""`python -m adlc`."""

from adlc.cli.main import main

if __name__ == "__main__":
    main()
