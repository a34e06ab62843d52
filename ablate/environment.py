"""Keys and addresses that a user keeps in the working directory's .env file."""

from pathlib import Path

from dotenv import load_dotenv


def load_environment() -> None:
    load_dotenv(Path.cwd() / ".env", encoding="utf-8-sig")
