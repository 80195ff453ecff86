import subprocess
import sys

from tests.web.support import Api, crowd

# Half of the generated names are real, so that the routes get past their 404s.
CONFIG = """
[dictionaries.projects]
values = ["default"]
[dictionaries.workers]
values = ["spammer", "w1"]
[phases.coverage]
unexpected-methods = ["patch"]
[parameters]
"query.project" = { dictionary = "projects", probability = 0.5 }
"query.worker" = { dictionary = "workers", probability = 0.5 }
"""


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(url, http, tmp_path):
    Api(url, "default", http).send(crowd())
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
    command += ["--checks", checks, "--seed", "1", "--max-examples", "20"]
    command += ["--phases", "examples,coverage,fuzzing", "--generation-database", "none"]
    command += ["--suppress-health-check", "all", "--request-timeout", "60"]
    command += ["--exclude-path", "/v1/alerts/stream"]  # it never ends
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
