"""Rerun the benchmarks, or those named, and draw the pages again from their results."""

import subprocess
import sys

from benchmarks.common import ROOT

# The profile comes first, since the others use it.
NAMES = (
    "profile",
    "grounded_profile",
    "coverage",
    "methods",
    "hard_cases",
    "ablations",
    "sampler",
    "length_control",
    "arena",
    "repeats",
    "raters",
    "checklists",
    "gate",
    "trend",
    "label_share",
    "calibration_speed",
    "checklist_speed",
    "agreement",
    "languages",
    "grounded",
    "grounded_intervals",
    "grounded_speed",
    "head",
    "exact",
    "gaming",
    "encoder_speed",
    "cores",
    "rule_speed",
    "grader",
    "llm_agreement",
    "llm_direct",
    "llm_http",
    "llm_extractor",
    "audit",
    "rating_audit",
    "judge_choice",
    "planning",
    "kills",
    "reading",
    "traces",
    "scale",
    "commands",
    "report_size",
    "report_picture",
    "page_picture",
)


def main() -> None:
    names = sys.argv[1:] or NAMES
    if unknown := set(names) - set(NAMES):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
    # Each runs in a process of its own, so that none inherits another's memory or threads.
    failed = [
        name
        for name in names
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT).returncode
    ]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
