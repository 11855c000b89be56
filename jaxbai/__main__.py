"""`python -m jaxbai`."""

from jaxbai.cli import main

if __name__ == "__main__":
    main()
