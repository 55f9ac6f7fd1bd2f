"""Label Studio's JSON export, as the flat table that was given to it."""

from collections.abc import Iterable, Iterator
from typing import Any

from ensemble_eval.messages import listing
from ensemble_eval.readers.ratings import named
from ensemble_eval.readers.records import Numbered
from ensemble_eval.readers.rubric import Rubric
from ensemble_eval.readers.source import Source


def _is_task(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and isinstance(record.get("data"), dict)
        and isinstance(record.get("annotations"), list)
    )


def _said(result: dict[str, Any]) -> object:
    """The value of a Choices, Rating, Number or Pairwise control."""
    value = result["value"]
    if "choices" in value:
        return ", ".join(value["choices"])
    if value.get("selected") in ("left", "right"):
        # The left one is the first that the control names, which need not be response_a.
        left, _, right = result.get("to_name", "").partition(",")
        turned = left[:-1] == right.strip()[:-1] and left > right.strip()
        return "a" if (value["selected"] == "left") != turned else "b"
    return value.get("rating", value.get("number"))


def _picks(results: list[dict[str, Any]], chosen: str, rubric: Rubric | None) -> dict[str, object]:
    """Each control's value. Of ratings and choices side by side, those that suit the run."""
    said = {one["from_name"]: value for one in results if (value := _said(one)) is not None}
    rated, questions = bool(rubric and not rubric.is_yes_no), rubric.questions if rubric else []
    suiting = {
        name: value
        for name, value in said.items()
        if isinstance(value, str) != rated or named(name, questions)
    }
    return said if chosen or "label" in said else suiting or said


def flattened(
    records: Iterable[Numbered], chosen: str, rubric: Rubric | None, source: Source
) -> Iterator[Numbered]:
    """A row for each annotation, with its choice as the label. Other records pass unchanged."""
    for place, record, size in records:
        if not _is_task(record):
            yield place, record, size
            continue
        source.format = "a Label Studio export"
        try:
            annotations = [one for one in record["annotations"] if not one.get("was_cancelled")]
            picks = [_picks(one["result"], chosen, rubric) for one in annotations]
        except (KeyError, TypeError, AttributeError):
            raise source.error("this annotation is damaged. Export it again.", place) from None
        for pick, annotation in zip(picks or [{}], annotations or [{}], strict=True):
            rated = [name for name in pick if rubric and named(name, rubric.names)]
            if rated and not chosen:
                picked = [{"criterion": name, "label": pick[name]} for name in rated]
            elif len(pick) > 1 and "label" not in pick and not chosen:
                raise source.error(
                    f"each of {listing(list(pick))} could be the label. "
                    f"Say which, as in --columns label={next(iter(pick))}.",
                    place,
                )
            elif len(pick) == 1 and not chosen:
                picked = [{"label": next(iter(pick.values()))}]
            else:
                picked = [pick]
            who = annotation.get("completed_by")
            who = who.get("email") or who.get("id") if isinstance(who, dict) else who
            for one in picked:
                one |= {} if who is None else {"annotator": who}
                yield place, {chosen or "label": None} | record["data"] | one, size
