"""JSON that groups its labels by item, laid out as one label a record."""

from collections.abc import Callable, Iterator
from typing import Any

from streamer.core.api.fields import BadEvent
from streamer.formats.columns import can_name, key_of
from streamer.formats.json_in import Fields, JsonFile, Record
from streamer.formats.lists import nested_in
from streamer.formats.objects import scale_shown
from streamer.formats.reading import Options

_SAMPLE_ITEMS = 1_000

Unnest = Callable[[Fields], list[Fields]]


def unnested(source: JsonFile, tag: str, options: Options | None = None) -> JsonFile:
    """Return the records of a file of labels, known answers or items, each with its own item."""
    options, sample = options or Options(), source.sample()
    is_keyed = bool(source.file) and len(sample) == 1 and _is_keyed(sample[0], options)
    is_keyed = is_keyed and (
        tag != "label" or all(isinstance(x, dict | list) for x in sample[0].values())
    )
    if is_keyed:
        source = _by_key(source, sample[0], tag, options)
        sample = source.sample()
    if tag != "label" or not sample or not (unnest := _unnester(sample[0], options)):
        return source

    def records() -> Iterator[Record]:
        for place, record in source.records():
            try:
                found = [record] if isinstance(record, BadEvent) else unnest(record)
            except BadEvent as error:
                yield place, error
            else:
                yield from ((place, each) for each in found)

    return source._replace(records=records)


def _is_keyed(record: Fields, options: Options) -> bool:
    """Say whether an object's keys are items' names, and not fields'."""
    roles = ("item", "worker", "label", "truth")
    is_field = any(can_name(role, key) for key in record for role in roles) or "type" in record
    is_flag = not record.keys().isdisjoint((options.item, options.worker, *options.label))
    return len(record) > 0 and not (is_field or is_flag)


def _by_key(source: JsonFile, whole: Fields, tag: str, options: Options) -> JsonFile:
    is_by_worker = _is_by_worker([x for x in whole.values() if isinstance(x, dict)], options)

    def fields_of(value: Any) -> Fields:
        if tag == "label" and (
            _has_workers(value, options) or (is_by_worker and isinstance(value, dict))
        ):
            return {"annotations": value}
        return value if isinstance(value, dict) else {"text" if tag == "item" else "label": value}

    if len(whole) == 1 and isinstance(only := next(iter(whole.values())), list):  # a wrapper
        firsts = [one for one in only[:1] if isinstance(one, dict)]
        if any(can_name("item", key) for first in firsts for key in first):
            found = [one if isinstance(one, dict) else {} for one in only]
            return source._replace(unit="record", records=lambda: enumerate(found, 1))
    found = [fields_of(value) | {"item": key} for key, value in whole.items()]
    for record in found:
        record.pop("task", None)
    return source._replace(unit="record", records=lambda: enumerate(found, 1))


def _is_by_worker(values: list[Fields], options: Options) -> bool:
    """Say whether the items' keys are workers, who give like answers, and not fields."""
    givers: dict[str, set[str]] = {}  # by answer
    for value in values[:_SAMPLE_ITEMS]:
        if value and not _is_keyed(value, options):
            return False
        for key, answer in value.items():
            if _role("worker", key, options) or _has_workers(answer, options):
                return False
            givers.setdefault("" if isinstance(answer, float | list) else repr(answer), set()).add(
                key
            )
    return len(values) < 5 or any(len(keys) > 1 for keys in givers.values())


def _role(role: str, key: str, options: Options) -> bool:
    """Say whether a key holds several of a role's values."""
    flags = (options.worker,) if role == "worker" else options.label
    if any(flags):
        return key in flags
    return key_of(key).endswith("s") and can_name(role, key_of(key)[:-1])


def _has_workers(value: Any, options: Options) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and any(
        key == options.worker or can_name("worker", key) for key in first
    )


def _unnester(first: Fields, options: Options) -> Unnest | None:
    """Find where a record has its workers' answers, if it has several."""
    if "type" in first or options.worker == "":
        return None
    if any(can_name("worker", key) and not isinstance(first[key], list) for key in first):
        return None
    if nested := next((key for key in first if _has_workers(first[key], options)), None):
        return lambda record: [
            _rest(record, nested) | _fields(x) for x in _list(record.get(nested))
        ]
    workers, labels = (
        next((key for key in first if _role(role, key, options)), None)
        for role in ("worker", "label")
    )
    if (
        labels
        and isinstance(first[labels], dict)
        and not (options.worker or scale_shown([first[labels]]))
    ):
        return lambda record: [
            _rest(record, labels, workers) | {"worker": worker, _own(options): answer}
            for worker, answer in _fields(record.get(str(labels)) or {}).items()
        ]
    if workers and not labels:
        lists = (key for key in first if can_name("label", key) and isinstance(first[key], list))
        labels = next(lists, None)
    if not (workers and labels):
        return None
    if options.worker and not len(_list(first[workers])) == len(_list(first[labels])) > 1:
        return None  # the flag names a plain key

    def side_by_side(record: Fields) -> list[Fields]:
        names, answers = _list(record.get(workers)), _list(record.get(labels))
        if len(names) != len(answers):
            raise BadEvent(f"{workers} has {len(names)} values, but {labels} has {len(answers)}")
        return [
            _rest(record, workers, labels)
            | {options.worker or "worker": name, _own(options): answer}
            for name, answer in zip(names, answers, strict=True)
        ]

    return side_by_side


def _own(options: Options) -> str:
    return (*options.label, "label")[0]


def _rest(record: Fields, *taken: str | None) -> Fields:
    """Return what a record says of its item. Any one label beside the workers' is a summary."""
    return {k: v for k, v in record.items() if k not in taken and not can_name("label", k)}


def _fields(value: Any) -> Fields:
    if not isinstance(value, dict):
        raise BadEvent(f"the answers must be JSON objects, not {type(value).__name__}")
    return value


def _list(value: Any) -> list[Any]:
    """Return a list, or the parts of a text that commas join."""
    if isinstance(value, str):
        value = nested_in(value) or [part.strip() for part in value.split(",") if value]
    return value if isinstance(value, list) else [] if value is None else [value]
