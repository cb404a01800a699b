"""The cases on files. Each makes its input, races the contenders and returns a table."""
