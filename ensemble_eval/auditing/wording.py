"""A bias in a plain sentence."""

from collections.abc import Callable
from typing import NamedTuple

from ensemble_eval.auditing.bias import Bias
from ensemble_eval.auditing.evidence import BY_SIGN
from ensemble_eval.calibration.shares import Interval
from ensemble_eval.charts.wording import RATINGS, SHARES, Units, is_named

_OPPOSITE = {"right": "wrong", "supported": "unsupported"}
_CLASSES = {
    "wrong": "negatives",
    "right": "positives",
    "all": "like rows",
}
POSITIVE = {
    "right": "that the answer is right",
    "supported": "that the context supports the answer",
    "pass": "that the criterion is met",
    "failure": "that the failure occurred",
    "yes": "yes",
}
"""What a label of 1 means, by ``Scaling.positive``."""


def points(figure: Interval, units: Units = SHARES, span: float = 1) -> str:
    estimate, lower, upper = (units.gap(span * value) for value in figure)
    return f"{estimate}{units.of_gap} ({lower} to {upper})"


def on_criterion(name: object, word: str = "on") -> str:
    return f" {word} {name}" if is_named(name, "criterion") else ""


def sentence(bias: Bias, describe: Callable[[Bias], str], units: Units) -> str:
    """What the judge does, how large that is, and what it does to the scores."""
    if bias.kind == "shared_errors":
        text = (
            f"{bias.judge} shares mistakes with {bias.detail}: when {bias.detail} errs, "
            f"{bias.judge}'s error rate changes by {points(bias.effect)}, so their agreement "
            "proves less."
        )
    else:
        text = describe(bias)
    if bias.peers is not None:
        theirs = units.gap(bias.scaling.span * bias.peers)
        text += f" With unrelated judges that figure is typically {theirs}."
    if bias.basis == "consensus":
        text += " (Measured against the other judges, not labels.)"
    return text


def about_answers(bias: Bias) -> str:
    inside, outside = bias.rates
    more = bias.effect.estimate > 0
    good = bias.scaling.positive if bias.scaling.positive in _OPPOSITE else "right"
    bad = _OPPOSITE[good]
    among = {"wrong": f"{bad} answers", "right": f"{good} answers", "all": "answers"}
    if bias.kind == "leniency" and bias.detail:
        return (
            f"{_is_lenient(bias)} on these answers: it "
            f"{'overrates' if more else 'underrates'} every model, and moves the average score by "
            f"{points(bias.effect)}. It passes {inside:.0%} of {bad} answers and fails "
            f"{outside:.0%} of {good} ones."
        )
    if bias.kind == "leniency":
        moved = "its scores"
        text = (
            f"{_is_lenient(bias)}: it passes {inside:.0%} of {bad} "
            f"answers and fails {outside:.0%} of {good} ones, a gap of {points(bias.effect)}."
        )
    else:
        groups = _groups(bias)
        these, others, moved = groups.these, groups.others, groups.moved
        text = (
            f"{_favours(bias, groups.subject)}: it passes "
            f"{inside:.0%} of {among[bias.among]} {these} against {outside:.0%} "
            f"{'of equally good ones ' if bias.among == 'all' else ''}{others}, "
            f"a difference of {points(bias.effect)}."
        )
    return f"{text} That moves {moved} by {points(bias.shift)}." if bias.shift else text


def about_yes_no(bias: Bias) -> str:
    """A yes may be a pass or a failure, so the figures are about the share of yeses."""
    (inside, outside), scaling = bias.rates, bias.scaling
    more, on = bias.effect.estimate > 0, on_criterion(scaling.criterion.name)
    on_a_checklist = scaling.criterion in BY_SIGN
    if bias.kind == "leniency":
        no, yes = ("the unmet ones", "the met") if on_a_checklist else ("negatives", "positives")
        errors = f"it says yes to {inside:.0%} of {no}, and no to {outside:.0%} of {yes}"
        text = f"{bias.judge} says yes too {'often' if more else 'seldom'}{on}: {errors}"
        text += "." if bias.detail else f", a gap of {points(bias.effect)}."
    else:
        groups = _groups(bias)
        claim = f"{bias.judge} says yes {'more' if more else 'less'} often to {groups.subject}{on}"
        text = (
            f"{_favours(bias, groups.subject) if scaling.criterion.yes else claim}: among "
            f"{_CLASSES[bias.among]}, it says yes to {inside:.0%} {groups.these} against "
            f"{outside:.0%} {groups.others}, a difference of {points(bias.effect)}."
        )
    rate = "failure rate" if scaling.better < 0 else "share of yeses"
    rate = "share of them that is met" if on_a_checklist else rate
    return f"{text} That moves the {rate} by {points(bias.shift)}." if bias.shift else text


def about_ratings(bias: Bias) -> str:
    scaling = bias.scaling
    effect = points(bias.effect, RATINGS, scaling.span)
    if bias.kind == "leniency":
        own, people = (RATINGS.figure(scaling.in_units(mean)) for mean in bias.rates)
        return (
            f"{_is_lenient(bias)}: it gives {own} on average where people give {people}, "
            f"a gap of {effect}."
        )
    if bias.kind == "compression":
        own, people = (RATINGS.figure(scaling.span * deviation) for deviation in bias.rates)
        return (
            f"{bias.judge} compresses the scale{on_criterion(scaling.criterion.name)}: its ratings "
            f"have a standard deviation of {own} where people's have {people}, so its raw gaps "
            "between models look too small."
        )
    groups = _groups(bias)
    return (
        f"{_favours(bias, groups.subject)}: by {effect} on the scale of {scaling.criterion.scale}, "
        f"against equally good {groups.rest}."
    )


def _is_lenient(bias: Bias) -> str:
    way = "lenient" if bias.effect.estimate > 0 else "strict"
    return f"{bias.judge} is {way}{on_criterion(bias.scaling.criterion.name)}"


def _favours(bias: Bias, subject: str) -> str:
    way = "favours" if bias.scaling.better * bias.effect.estimate > 0 else "is hard on"
    return f"{bias.judge} {way} {subject}{on_criterion(bias.scaling.criterion.name)}"


class _Groups(NamedTuple):
    """The answers that are treated differently, and those that they were compared with."""

    subject: str
    rest: str
    these: str
    """The first group again, after the word "answers"."""
    others: str
    moved: str
    """The figure that the bias moves."""


def _groups(bias: Bias) -> _Groups:
    if bias.kind == "length":
        moved = "a wordy model against a terse one"
        return _Groups("long answers", "short ones", "when long", "when short", moved)
    if bias.kind == "format":
        moved = "a model that always writes so against one that never does"
        return _Groups(f"answers with {bias.detail}", "ones without", "with it", "without", moved)
    if bias.task is not None:
        moved = "that task against the others"
        return _Groups(f"the task {bias.task}", "answers elsewhere", "there", "elsewhere", moved)
    name = _kin(bias) if bias.kind == "self_preference" else str(bias.model)
    moved = "its score against theirs"
    return _Groups(name, "answers of other models", "from it", "from other models", moved)


def _kin(bias: Bias) -> str:
    return f"its {bias.detail}" + (f", {bias.model}" if bias.model else "")


def about_pairs(bias: Bias) -> str:
    inside, outside = bias.rates
    more = bias.effect.estimate > 0
    if bias.basis == "orders":
        return (
            f"{bias.judge} favours the response shown {'first' if more else 'second'}: ties aside, "
            f"it picks the first {inside:.0%} of the time, {points(bias.effect)} from an even "
            "split. A win rate judged in one order moves by as much; using both orders cancels it."
        )
    if bias.task is not None:
        return (
            f"{bias.judge} is {'more' if more else 'less'} reliable on the task {bias.task}: it "
            f"picks the better response {inside:.0%} of the time there against {outside:.0%} "
            f"elsewhere, a difference of {points(bias.effect)}."
        )
    subject = {
        "position": "the response shown first",
        "length": "the longer response",
        "format": f"the response with {bias.detail}",
        "self_preference": _kin(bias),
    }.get(bias.kind, str(bias.model))
    return (
        f"{_favours(bias, subject)}: it picks it "
        f"{inside:.0%} of the time when it is worse, and rejects it {outside:.0%} of the time "
        f"when it is better. In an even contest that is worth {points(bias.effect)}."
    ) + (f" Here its win rate moves by {points(bias.shift)} in all." if bias.shift else "")


class Detail(str):
    """A sentence that one screen does without, as a table has it or few readers need it."""
