from tests.offline.conftest import queues

__all__ = ["queues"]
