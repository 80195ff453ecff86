"""Run the command line as `python -m streamer`."""

from streamer.cli.main import app

app(prog_name="streamer")
