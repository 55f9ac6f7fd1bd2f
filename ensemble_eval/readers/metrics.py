"""The metrics that evaluation tools wrote, as ratings: what each is on, and on which scale."""

import pandas as pd

from ensemble_eval.messages import shown
from ensemble_eval.readers import ratings, values
from ensemble_eval.readers.logs import known_logs
from ensemble_eval.readers.rubric import UNNAMED, Rubric
from ensemble_eval.readers.schemas import Schema, plain
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.wide import RECORDED, holds_votes, other_columns
from ensemble_eval.tables import EXACT_JUDGE, ON_SCALE

_RAGAS = "ragas"
_FROM_0_TO_1 = {_RAGAS, "deepeval", "promptfoo"}
_RAGAS_HEADERS = {"user_input", "retrieved_contexts"}
_RAGAS_METRICS = {
    *("faithfulness", "answer_relevancy", "answer_correctness", "answer_similarity"),
    *("context_precision", "context_recall", "context_relevancy", "context_entity_recall"),
}


def is_a_tools_metric(judge: str) -> bool:
    """Whether a judge is called ``TOOL:METRIC``, as against a name of the user's own."""
    tool, _, metric = judge.partition(":")
    tools = {"harness", _RAGAS, *(log.harness for log in known_logs() if log.harness)}
    return tool in tools and bool(metric)


def with_ragas_metrics(
    table: pd.DataFrame, schema: Schema, source: Source, weight: str
) -> pd.DataFrame:
    """Ragas writes a plain table, with a column of numbers for each metric. ``weight`` is none."""
    headers = set(map(plain, source.headers.values()))
    its_own = not headers.isdisjoint(_RAGAS_HEADERS)
    if not its_own and "contexts" not in headers:
        return table
    metrics = [
        name
        for name in other_columns(table, schema)
        if plain(name) != plain(weight)
        if plain(name) in _RAGAS_METRICS
        or (its_own and not name.startswith(RECORDED) and holds_votes(table, name, schema))
    ]
    if schema.grounded:
        if named := [name for name in metrics if plain(name) == "faithfulness"]:
            source.note(f"Ragas's {named[0]} is a judge only with --columns verdict={named[0]}")
        return table
    if not schema.rubric:
        if named := [name for name in metrics if plain(name) in _RAGAS_METRICS]:
            source.note(f"to use Ragas's {', '.join(named)} as ratings, add --scale 0..1")
        return table
    if metrics:
        source.note(f"Ragas's metrics from the columns {', '.join(map(repr, metrics))}")
    return table.rename(columns={name: f"{RECORDED}{_RAGAS}:{name}" for name in metrics})


def with_own_grades(
    table: pd.DataFrame, schema: Schema, source: Source, chosen: str
) -> pd.DataFrame:
    """A column of grades beside the answers may be a person's or a judge's, so the user says."""
    if schema.paired:
        return table
    others = [name for name in other_columns(table, schema) if not name.startswith(RECORDED)]
    wanted = "verdict" if "+" in chosen and "verdict" in table else plain(chosen)
    judges = {name: RECORDED + name for name in others if chosen and plain(name) == wanted}
    for name in others:
        if name in judges:
            source.note(f"a judge from the column {shown(name)}")
        elif not schema.rubric:
            continue
        elif ratings.named(name, schema.rubric.names):
            source.note(f"to use {shown(name)} as labels, give this file with --labels too")
        elif plain(name).endswith(("rating", "score", "grade")) and holds_votes(
            table, name, schema
        ):
            source.note(
                f"to use {shown(name)}, add --columns label={name} if people gave it, or "
                f"verdict={name} if a judge did"
            )
    return table.rename(columns=judges)


def for_questions(table: pd.DataFrame, rubric: Rubric, source: Source) -> pd.DataFrame:
    """A tool's metric answers a yes/no criterion only if it has that name."""
    for column in [name for name in table if name.startswith(RECORDED)]:
        if not is_a_tools_metric(judge := column.removeprefix(RECORDED)):
            continue
        name = ratings.of_metric(judge.partition(":")[2], rubric.names)
        if name is None:
            source.note(
                f"without {shown(judge)}: name a criterion after it, or choose it with --columns "
                "verdict=NAME"
            )
            table = table.drop(columns=column)
        elif name in rubric.failures and judge.startswith("promptfoo:"):
            source.note(f"{shown(judge)} turned round, since an assertion scores 1 where it passes")
            table = table.assign(**{column: 1 - values.probabilities(table[column], source)})
            # Under another name, so that the table is not turned again when it is read again.
            table = table.rename(columns={column: column.replace("promptfoo", "failed-promptfoo")})
        elif name in rubric.failures:
            source.warn(
                f"{shown(judge)} votes on a failure mode, so a high score counts as the failure. "
                f"If it is the good end, state {shown(name)} with --criterion."
            )
    return table


def with_reward(table: pd.DataFrame, schema: Schema, source: Source, chosen: str) -> pd.DataFrame:
    """Beside a conversation, ``reward`` is its environment's verdict. It speaks of the task as a
    whole, so it counts on a criterion only where the user has chosen it."""
    if not {"messages", "reward"} <= {*table}:
        return table
    note = "a judge from the column 'reward'"
    fits = note in source.notes or (not source.rows and holds_votes(table, "reward", schema))
    of_the_task = not (schema.rubric or schema.checklist or schema.grounded)
    if chosen != "reward" and (chosen or not of_the_task or not fits):
        return table
    source.note(note)
    return with_exact_reward(table.rename(columns={"reward": f"{RECORDED}reward"}), source)


def with_exact_reward(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """tau-bench's reward is exact. In any other table it may be a reward model's opinion."""
    headers = {*map(plain, table), *map(plain, source.headers.values())}
    return table.assign(**{EXACT_JUDGE: "reward"}) if {"task_id", "traj"} <= headers else table


def on_criteria(votes: pd.DataFrame, rubric: Rubric, labelled: bool) -> pd.DataFrame:
    """The verdicts of judges called ``TOOL:METRIC``, each with its ``criterion`` and ``on_scale``.

    A metric rates the criterion of its name. Where people rate something else, it is a judge of
    that. ``labelled`` says that the answers have labels that name no criterion.
    """
    parts = {judge: judge.partition(":")[::2] for judge in votes["judge"].unique()}
    metrics = {judge: metric for judge, (_, metric) in parts.items() if is_a_tools_metric(judge)}
    if not metrics or "criterion" in votes or rubric.questions:
        return votes
    own = {
        judge: name
        for judge, metric in metrics.items()
        if (name := ratings.of_metric(metric, rubric.names))
    }
    if rubric.others and not labelled and (own or not rubric.names):
        own = metrics | own
    on_scale: dict[str, bool] = {}
    for judge in metrics:
        numbers = votes["verdict"][votes["judge"] == judge]
        if judge not in own and (own or len(rubric.names) > 1):
            on_scale[judge] = False
        elif parts[judge][0] in _FROM_0_TO_1 and numbers.between(0, 1).all():
            on_scale[judge] = rubric[own.get(judge, (*rubric.names, UNNAMED)[0])].scale == "0..1"
    return votes.assign(
        criterion=values.text(votes["judge"].map(own)),
        **{ON_SCALE: votes["judge"].map(on_scale).astype("boolean")},
    )
