"""Find the outside programs that tests need, or say how to get them."""

import shutil

_HOW_TO_GET = {
    "alertmanager": "apt-get install prometheus-alertmanager, or see prometheus.io/download",
    "chromium": "apt-get install chromium",
    "docker-compose": "micromamba install -c conda-forge docker-compose",
    "java": "apt-get install default-jre-headless, or brew install openjdk (17 or later)",
    "kustomize": "micromamba install -c conda-forge kustomize, or brew install kustomize",
    "mvn": "apt-get install maven, or brew install maven",
    "prometheus": "apt-get install prometheus, or brew install prometheus",
    "promtool": "apt-get install prometheus, or brew install prometheus",
    "redis-check-aof": "apt-get install redis-server, or brew install redis",
    "redis-server": "apt-get install redis-server, or brew install redis",
}
_OTHER_NAMES = {
    "alertmanager": ("prometheus-alertmanager",),
    "chromium": ("chromium-browser", "google-chrome"),
}


class Missing(Exception):
    """Something that a test needs is not installed. The message says how to get it."""


def program(name):
    """Return the path of a program on PATH, or raise Missing."""
    for candidate in (name, *_OTHER_NAMES.get(name, ())):
        if path := shutil.which(candidate):
            return path
    raise Missing(f"{name} is not on PATH ({_HOW_TO_GET.get(name, 'install it')})")


def chromium_path():
    """Return the browser to give Playwright as `executable_path`."""
    return program("chromium")
