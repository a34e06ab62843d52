"""Keys and addresses that a user keeps in the working directory's .env file."""

from pathlib import Path

from dotenv import load_dotenv

RELAY_VARIABLE = "ABLATE_RELAY"
"""Set by `ablate audit --upstream` to its own address, which is on loopback although the model may be paid."""


def load_environment() -> None:
    load_dotenv(Path.cwd() / ".env", encoding="utf-8-sig")
