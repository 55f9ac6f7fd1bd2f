"""From a spec such as ``regex``, ``llm:MODEL`` or ``module:Name`` to a judge."""

import inspect
import re
import sys
from collections.abc import Callable
from difflib import get_close_matches
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from ensemble_eval.judges.abilities import offers
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.protocol import Judge, PairJudge

ENTRY_POINT_GROUP = "ensemble_eval.judges"

_MODULE_AND_NAME = re.compile(r"[\w.]+:[\w.]+")


class BuiltIn(NamedTuple):
    kind: str
    factory: str
    """Under ``ensemble_eval.judges``. It is imported only when it is asked for."""
    argument: str = ""
    """The option that the text after the colon sets. ``spec`` needs that text, and gets it all."""


BUILT_IN = (
    BuiltIn("regex", "rules.regex:RegexJudge", "pattern"),
    BuiltIn("extractor", "rules.extractor:ExtractorJudge"),
    BuiltIn("encoder", "encoder.judge:EncoderJudge", "model"),
    BuiltIn("grounded", "grounded.judge:GroundedJudge", "model"),
    BuiltIn("extractor", "llm.factory:build_llm_judge", "spec"),
    BuiltIn("llm", "llm.factory:build_llm_judge", "spec"),
    BuiltIn("vllm", "llm.factory:build_llm_judge", "spec"),
    BuiltIn("openai", "llm.factory:build_llm_judge", "spec"),
)


def build_judge(spec: str, **options: Any) -> Any:
    """The judge that a spec names. Only a plug-in's spec imports code that is not ours."""
    kind, colon, text = spec.partition(":")
    for row in BUILT_IN:
        if row.kind == kind and (row.argument if colon else row.argument != "spec"):
            value = spec if row.argument == "spec" else text
            factory = resolve_name(f"ensemble_eval.judges.{row.factory}")
            return _construct(factory, spec, ({row.argument: value} if value else {}) | options)
    return _plug_in(spec, options)


def is_plug_in(spec: str) -> bool:
    return all(row.kind != spec.partition(":")[0] for row in BUILT_IN)


def _construct(factory: Callable[..., Any], spec: str, options: dict[str, Any]) -> Any:
    signature = inspect.signature(factory)
    try:
        signature.bind(**options)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise JudgeError(
            f"The judge '{spec}' cannot be built: {error}. Its options, which a panel file "
            f"sets, are: {known}."
        ) from error
    return factory(**options)


def _plug_in(spec: str, options: dict[str, Any]) -> Any:
    point = _find(spec)
    try:
        found = point.load()
        is_judge = offers(found, Judge) or offers(found, PairJudge)
        if inspect.isclass(found) or (callable(found) and not is_judge):
            return _construct(found, spec, options)
    except JudgeError:
        raise
    except Exception as error:
        raise JudgeError(
            f"The judge '{spec}' cannot be loaded ({type(error).__name__}: {error}). "
            "A plug-in is module:Name, where the module is installed or in the current folder."
        ) from error
    if options:
        raise JudgeError(f"'{spec}' is an object and takes no options. Name its class instead.")
    return found


def _find(spec: str) -> EntryPoint:
    if _MODULE_AND_NAME.fullmatch(spec):
        # Last in the path, so that no file in the folder can stand in for a library.
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        return EntryPoint(spec, spec, ENTRY_POINT_GROUP)
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if spec in installed.names:
        return installed[spec]
    names = [*(row.kind for row in BUILT_IN if row.argument != "spec"), *sorted(installed.names)]
    guess = "".join(f" Did you mean '{name}'?" for name in get_close_matches(spec, names, n=1))
    raise JudgeError(
        f"Unknown judge '{spec}'.{guess} Use {', '.join(names)}, encoder:MODEL, extractor:MODEL, "
        "llm:MODEL, vllm:MODEL, openai:MODEL@BASE_URL or your own module:Name."
    )
