"""The service as a user meets it."""

from tests.runtime.crowds import mixed


def test_the_service_ends_as_the_engine_alone_does(either):
    either.send(mixed())
    with either.service():
        either.check()
