import traceback

import pytest

from streamer.sinks.settings import load_feeds
from tests.sinks.support import SECRET, alert, message

SLACK = '[ops]\ntype = "slack"\nurl = "http://127.0.0.1/hush"\n'
HOOK = SLACK.replace("slack", "webhook")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[ops]\nurl = http://127.0.0.1/hush", r"not TOML.*line 2"),
        (SLACK.removeprefix("[ops]\n"), r"under a \[name\] line"),
        (SLACK.replace("ops", "kafka"), "is not kafka"),
        (SLACK.replace("ops", '"http://127.0.0.1/hush"'), "a feed's name"),
        (SLACK.replace('"slack"', '"http://127.0.0.1/hush"'), "feed ops: type must be one of"),
        (SLACK.replace("http://", ""), "feed ops: url must be"),
        (SLACK.replace("/hush", ":hush"), "url must be"),
        (SLACK.replace("/hush", ":99999/hush"), "url must be"),
        (SLACK.replace("127.0.0.1", "hush..invalid"), "url must be"),
        (SLACK + 'kind = ["spam"]', "unknown field `kind`"),
        (SLACK + 'kinds = ["spma"]', "kinds must be among spam, bias"),
        (SLACK + "projects = []", "length >= 1.*projects"),
        (SLACK + 'token = "hush hush"', "token must be"),
        (SLACK + 'token = "env:NO_SUCH_VARIABLE"', "NO_SUCH_VARIABLE is not set"),
        (SLACK + f'secret = "{SECRET}"', "only a webhook"),
        (HOOK, "needs a secret"),
        (HOOK + 'secret = "whsec_hush"', "needs a secret"),
        (HOOK + f'secret = "{"hush, " * 20}"', "needs a secret"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_no_secret(tmp_path, text, cause):
    file = tmp_path / "feeds.toml"
    file.write_text(text)
    with pytest.raises(ValueError, match=cause) as raised:
        load_feeds(file)
    assert "hush" not in "".join(traceback.format_exception(raised.value, limit=0))


def test_flags_that_cannot_work_are_refused(tmp_path):
    file = tmp_path / "feeds.toml"
    with pytest.raises(ValueError, match=r"cannot read .*feeds\.toml"):
        load_feeds(file)
    with pytest.raises(ValueError, match="needs --webhook"):
        load_feeds(webhook_secret=SECRET)
    file.write_text(SLACK.replace("ops", "slack"))
    with pytest.raises(ValueError, match="has a feed named slack"):
        load_feeds(file, slack="http://127.0.0.1/")


def test_a_value_can_come_from_a_variable(tmp_path, monkeypatch, receiver):
    monkeypatch.setenv("OPS_URL", receiver.url + "\n")
    file = tmp_path / "feeds.toml"
    file.write_text('[ops]\r\ntype = "slack"\r\nurl = "env:OPS_URL"', encoding="utf-8-sig")
    feeds = load_feeds(file, alertmanager=receiver.url)
    assert [feed.name for feed in feeds] == ["ops", "alertmanager"]
    feeds[0].deliver([message(alert(1))])
    assert len(receiver.accepted()) == 1
