"""A policy as a TOML file."""

import tomllib
from pathlib import Path

from streamer.core.api.fields import BadEvent
from streamer.core.api.policy import Policy, parse_policy
from streamer.formats.reading import BadFile


def read_policy(path: Path) -> Policy:
    """Return the policy in a file, or raise BadFile naming the line or the setting."""
    try:
        return parse_policy(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise BadFile(f"cannot read {path}: {error.strerror}") from None
    except BadEvent as error:
        raise BadFile(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{path} is not TOML: {error}") from None
