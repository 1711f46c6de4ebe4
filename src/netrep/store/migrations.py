"""Brings records of format 2 up to today's layout, as they are read."""

from typing import Any

# Such a record did not say its kind. The first of these fields that it has tells it.
KIND_BY_FIELD = {
    "predict_seconds": "classifier",
    "width": "representation",
    "trials": "search",
    "findings": "audit",
    "counts": "split",
    "in_no_flow": "meter",
    "skipped": "read",
    "packets": "generate",
}


def upgraded_record(fields: Any) -> Any:
    """Return the fields in today's layout. `format` stays, since it also describes the files."""
    settings = fields["settings"]
    other = "download" if "url" in settings else "label"
    kind = next((kind for name, kind in KIND_BY_FIELD.items() if name in fields), other)
    if "members" in fields:
        kind = "committee" if kind == "classifier" else "join"
    elif kind == "audit":
        majority = fields["majority"]
        fields |= {"majority_class": majority["class"], "majority_accuracy": majority["accuracy"]}
    elif kind == "meter":
        settings = settings | {"flows": settings}
    elif kind == "read":
        settings = settings | {"format": ""}
    elif kind == "label" and isinstance(settings.get("files"), dict):
        settings = settings | {"files": list(settings["files"].values())}
    return fields | {"kind": kind, "settings": settings}
