"""`python -m lexloom` is the `lexloom` command."""

from lexloom.cli.main import main

if __name__ == "__main__":
    main(prog_name="lexloom")
