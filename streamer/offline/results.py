"""Write a run's files."""

from pathlib import Path

import msgspec

from streamer.formats import exports
from streamer.formats.csv_out import consensus_csv, csv_chunks, sheet_csv, workers_csv
from streamer.formats.exports import write_text
from streamer.formats.sheets import OVERALL
from streamer.offline.replay import Replay

FORMAT = 1
FILES = (
    "consensus.csv",
    "workers.csv",
    "alerts.jsonl",
    "summary.json",
    "plan.csv",
    "rejected.csv",
    "overall.csv",
    *exports.FILES,
)
BACKTEST_FILES = ("backtest.json", "bans.csv", "changes.csv")


def write_results(run: Replay, folder: Path, period: exports.Period = exports.ALWAYS) -> None:
    """Write FILES while the run's feed is open. An earlier backtest's go, and other files stay."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / "backtest.json").is_file():  # without it, a bans.csv is the user's own
        for name in BACKTEST_FILES:
            (folder / name).unlink(missing_ok=True)
    write_text(folder / "consensus.csv", consensus_csv(run.digest.all_items()))
    write_text(folder / "workers.csv", workers_csv(run.digest.all_workers()))
    bad_rows = ((row.file, row.place, row.reason) for row in run.feed.bad_rows)
    write_text(folder / "rejected.csv", csv_chunks(("file", "line", "reason"), bad_rows))
    (folder / "alerts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(run.alerts))
    if grades := run.project.overall():
        write_text(folder / "overall.csv", sheet_csv(OVERALL, grades))
    else:
        (folder / "overall.csv").unlink(missing_ok=True)
    if run.batch:
        (folder / "plan.csv").unlink(missing_ok=True)
        exports.write_files(run.project, folder, only=("blocs.csv", "models.csv", "ranking.csv"))
    else:
        plan = ((row.item, row.view, row.labels, row.needs) for row in run.digest.open_items())
        write_text(folder / "plan.csv", csv_chunks(("item", "view", "labels", "needs"), plan))
        run.warnings += exports.write_files(run.project, folder, period=period)
        if period != exports.ALWAYS and (untimed := run.project.work(*period).untimed):
            labels = f"{untimed:,} label{'s' * (untimed > 1)}"
            run.warnings.append(f"the period leaves out {labels} with no time")
    write_json(folder / "summary.json", _summary_of(run))


def write_json(path: Path, value: object) -> None:
    """Write JSON that a person can read too."""
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def _summary_of(run: Replay) -> dict[str, object]:
    return {
        "format": FORMAT,
        "file": run.feed.name,
        "read_as": run.feed.how_read(),
        **msgspec.structs.asdict(run.counts),
        "rejected": len(run.feed.bad_rows),
        "obey": run.obey,
        "batch": run.batch,
        "to_come": run.to_come,
        "warnings": run.warnings,
        "audits": run.audits,
        "scores": run.scores,
        "project": run.summary,
    }
