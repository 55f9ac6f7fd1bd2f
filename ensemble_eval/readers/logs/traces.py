"""The tools whose traces are read. OpenTelemetry comes last, since the others quote its spans."""

from functools import partial

from ensemble_eval.readers.logs.log import Log
from ensemble_eval.readers.traces import braintrust, langfuse, langsmith, mlflow, otel

_traces = partial(Log, holds_spans=True)

MLFLOW = _traces("an MLflow export", mlflow.matches, mlflow.spans, "mlflow")
LANGFUSE = _traces("a Langfuse export", langfuse.matches, langfuse.spans, "langfuse")
LANGSMITH = _traces("a LangSmith export", langsmith.matches, langsmith.spans, "langsmith")
BRAINTRUST = _traces("a Braintrust export", braintrust.matches, braintrust.spans, "braintrust")
OPENTELEMETRY = _traces("an OpenTelemetry export", otel.matches, otel.spans, "otel")
