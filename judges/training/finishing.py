"""After training: export, calibrate on held-out questions, measure, and write the folder."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.blend import SETTLED, Blend, Signals, network_signals
from ensemble_eval.judges.encoder.scoring import Exported, Logits
from ensemble_eval.judges.training.base import Base
from ensemble_eval.judges.training.calibration import (
    calibrate,
    fit_blend,
    left_out_logits,
    refit_blend,
)
from ensemble_eval.judges.training.card import model_card
from ensemble_eval.judges.training.embedder import export_embedder
from ensemble_eval.judges.training.examples import Example
from ensemble_eval.judges.training.export import export
from ensemble_eval.judges.training.recipe import Recipe

_PARITY_ROWS = 48
_CHUNK = 256
_FEW_ROWS = 100


def finish(
    base: Base,
    screen: Any,
    held_out: Sequence[Example],
    recipe: Recipe,
    trained: Counter[str],
    out: Path,
    progress: Callable[[str, int, int], None],
) -> dict[str, Any]:
    """The manifest is written last: a folder that has one is complete."""
    grounded = [e for e in held_out if e.grounded and base.checker.claims(e.item)]
    held_out = [e for e in held_out if not e.grounded]
    inputs = [base.encoder.encode(example.item) for example in held_out]
    firsts = [each[0] for each in inputs] or [base.encode(example) for example in grounded]
    sample = firsts[:: max(1, len(firsts) // _PARITY_ROWS)]
    progress("Exporting", 0, 1)
    bits = recipe.embedding_bits if recipe.quantise else None
    parity = export(base.network, sample, base.pad_id, out / folder.MODEL, bits)
    if screen is not None:
        export(screen, sample, base.pad_id, out / folder.SCREEN, None)
    if recipe.embedder:
        texts = [base.encoder.reading.plain(e.item.response) for e in held_out[:_PARITY_ROWS]]
        export_embedder(recipe.embedder, texts, out, bits)
    base.tokenizer.save(str(out / folder.TOKENIZER), pretty=False)
    base.encoder.reading.save(out / folder.READING)

    manifest = folder.Manifest(base.encoder.layout, base.pad_id, screen=recipe.screen)
    if recipe.adapt and recipe.start:
        manifest = _inherit(recipe.start, manifest, out)
    network = Exported(out, manifest)
    blend = Blend(out, {}, base.encoder, network) if recipe.blend or manifest.blend else None
    signals: list[Signals] = []
    for start in range(0, len(inputs), _CHUNK):
        chunk = inputs[start : start + _CHUNK]
        items = [example.item for example in held_out[start : start + _CHUNK]]
        signals += blend.signals(items, chunk) if blend else network_signals(network, chunk)
        progress("Checking", len(signals), len(inputs) + len(grounded))
    # Responses to one context share most of their claims, which are then scored once.
    grounded.sort(key=lambda example: example.item.context)
    for start in range(0, len(grounded), _CHUNK):
        checks = [base.checker.checks(e.item) for e in grounded[start : start + _CHUNK]]
        signals += [found.signals for found in base.checker.support(checks, network)]
        progress("Checking", len(signals), len(inputs) + len(grounded))
    held_out += grounded
    labels = np.array([example.label for example in held_out], dtype=float)
    weights = np.array([example.weight for example in held_out])
    sources = [example.named_by(recipe.blend) or example.task for example in held_out]
    encoded = np.array([row.kind != SETTLED for row in signals])
    if manifest.blend:
        manifest = replace(manifest, blend=refit_blend(signals, labels, weights, manifest.blend))
        logits = np.array([row.logit(manifest.blend) for row in signals])
    elif blend:
        manifest = replace(manifest, blend=fit_blend(signals, labels, weights, sources))
        logits = left_out_logits(signals, labels, weights, sources)
    else:
        logits = np.array([row.values["network"] for row in signals])
        scale, shift = calibrate(logits[encoded], labels[encoded])
        manifest = replace(manifest, scale=scale, shift=shift)
        logits[encoded] = scale * logits[encoded] + shift
    probabilities = expit(logits)

    figures = {
        "held_out": _by_source(sources, probabilities, labels, weights),
        "trained": dict(sorted(trained.items())),
        "screened": float((~encoded).sum() / max(len(inputs), 1)),
        "parity": parity,
        "warnings": _warnings(probabilities, labels, weights, parity),
    }
    manifest = replace(manifest, digest=_digest(out, manifest))
    (out / folder.FIGURES).write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
    (out / folder.CARD).write_text(model_card(recipe, manifest, figures), encoding="utf-8")
    manifest.write(out)
    return figures


def _inherit(judge: Path, manifest: folder.Manifest, out: Path) -> folder.Manifest:
    """Keep all of a judge but its network."""
    for name in (folder.SCREEN, folder.EMBEDDER, folder.EMBEDDER_TOKENIZER):
        if (judge / name).exists():
            shutil.copyfile(judge / name, out / name)
    earlier = folder.Manifest.read(judge)
    return replace(manifest, screen=earlier.screen, blend=earlier.blend, fallback=True)


def _by_source(
    sources: Sequence[str], probabilities: Logits, labels: Logits, weights: Logits
) -> dict[str, Any]:
    figures = {}
    for source in sorted(set(sources)):
        rows = np.array(sources) == source
        said, true, weight = probabilities[rows], labels[rows], weights[rows]
        # The gap between probability and truth within each tenth, weighted by the tenth's size.
        gaps = np.bincount((said * 9.999).astype(int), weight * (said - true))
        figures[source] = {
            "rows": len(said),
            "agreement": round(np.average((said > 0.5) == (true > 0.5), weights=weight), 4),
            "brier": round(np.average((said - true) ** 2, weights=weight), 4),
            "calibration_error": round(np.abs(gaps).sum() / weight.sum(), 4),
        }
    return figures


def _warnings(
    probabilities: Logits, labels: Logits, weights: Logits, parity: dict[str, Any]
) -> list[str]:
    correct = labels > 0.5
    warnings = []
    if len(labels) < _FEW_ROWS:
        warnings.append(f"Only {len(labels)} answers calibrated it, so their figures are rough.")
    share = np.average(correct, weights=weights)
    if np.average((probabilities > 0.5) == correct, weights=weights) <= max(share, 1 - share):
        warnings.append(
            "The judge does no better than always giving the commoner label. Train on more rows, "
            "for more epochs or at a higher learning rate."
        )
    if "int8_mean" in parity and not parity["int8"]:
        warnings.append(
            f"int8 moved probabilities by {parity['int8_mean']:.3f} on average, so the judge is "
            "kept in fp32, which is larger and slower."
        )
    return warnings


def _digest(out: Path, manifest: folder.Manifest) -> str:
    digest = hashlib.sha256(repr(manifest).encode())
    for path in sorted([*out.glob("*.onnx*"), *out.glob("*tokenizer.json"), out / folder.READING]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
