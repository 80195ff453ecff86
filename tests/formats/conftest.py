from tests.offline.conftest import desk

__all__ = ["desk"]
