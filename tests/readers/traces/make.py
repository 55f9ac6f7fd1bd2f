"""Writes the trace files in this folder with OpenTelemetry's and MLflow's own packages.

    pip install --target PACKAGES mlflow-skinny openai opentelemetry-exporter-otlp-proto-common \
        openinference-instrumentation-openai opentelemetry-instrumentation-openai-v2==2.4b0 \
        opentelemetry-util-genai==0.4b0
    PYTHONPATH=PACKAGES python make.py genai    # then openinference, then mlflow

Each holds the same four requests to a small shop assistant: one that calls a tool, one that
retrieves a document, one that the model's server refuses, and one that calls no model. The model
is a script on loopback, and every score is made up.
"""

import json
import os
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

os.environ |= {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "MLFLOW_ENABLE_ASYNC_TRACE_LOGGING": "false",
    "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "span_only",
}

HERE = Path(__file__).resolve().parent
ORDER, RETURNS, REFUSED, HEALTH = "Where is order 17?", "Can I return a lamp?", "Hello?", "ping"
POLICY = "Lamps can be returned within 30 days."
CALL = {"name": "find_order", "arguments": '{"order": 17}'}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        said = {"content": "It left on Monday." if last["role"] == "tool" else "Yes, for 30 days."}
        if last["content"] == ORDER:
            said = {"tool_calls": [{"id": "call_1", "type": "function", "function": CALL}]}
        finish = "tool_calls" if "tool_calls" in said else "stop"
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **said}}
        body = {"id": "r", "object": "chat.completion", "model": "shop-1", "choices": [choice]}
        refused = last["content"] == REFUSED
        self.send_response(429 if refused else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"error": "rate limit"} if refused else body).encode())

    def log_message(self, *_):
        pass


def serve(step):
    """``step(kind, name, given, result)`` traces a part that no library traces by itself."""
    import openai

    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    client = openai.OpenAI(base_url=address, api_key="none", max_retries=0)

    def answer(question):
        messages = [{"role": "system", "content": "You help the customers of a shop."}]
        if question == RETURNS:
            with step("retriever", "search", question, [POLICY]):
                messages[0]["content"] += f" {POLICY}"
        messages.append({"role": "user", "content": question})
        while question != HEALTH:
            said = client.chat.completions.create(model="shop-1", messages=messages).choices[0]
            if not said.message.tool_calls:
                return
            with step("tool", CALL["name"], {"order": 17}, "shipped on Monday"):
                messages.append(said.message.model_dump(exclude_none=True))
                messages.append(
                    {"role": "tool", "tool_call_id": "call_1", "content": "shipped on Monday"}
                )

    for question in (ORDER, RETURNS, REFUSED, HEALTH):
        with suppress(openai.RateLimitError), step("agent", "support", question, None):
            answer(question)


def recorded(instrumentor, attributes):
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider = TracerProvider(resource=Resource({"service.name": "shop", "service.version": "2"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter := InMemorySpanExporter()))
    instrumentor.instrument(tracer_provider=provider)
    tracer = provider.get_tracer("shop")
    serve(lambda *step: tracer.start_as_current_span(step[1], attributes=attributes(*step)))
    return exporter.get_finished_spans()


def genai():
    """As the SDK's console exporter prints spans."""
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

    def attributes(kind, name, given, result):
        if kind == "tool":
            return {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": name,
                "gen_ai.tool.call.arguments": json.dumps(given),
                "gen_ai.tool.call.result": result,
            }
        if kind == "retriever":
            documents = json.dumps([{"id": "returns", "content": text} for text in result])
            return {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": documents}
        return {"gen_ai.operation.name": "invoke_agent", "plan": "free"}

    spans = recorded(OpenAIInstrumentor(), attributes)
    write("genai-console.json", [json.loads(span.to_json()) for span in spans], indent=1)


def openinference():
    """As OTLP requests of two spans each, so that a trace lies on several lines."""
    from google.protobuf.json_format import MessageToDict
    from openinference.instrumentation.openai import OpenAIInstrumentor
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    def attributes(kind, name, given, result):
        own = {"openinference.span.kind": kind.upper(), "input.value": json.dumps(given)}
        if kind == "retriever":
            return own | {"retrieval.documents.0.document.content": result[0]}
        if kind == "tool":
            return own | {"tool.name": name, "output.value": result}
        return own | {"metadata": json.dumps({"plan": "free"}), "session.id": "s1"}

    spans = recorded(OpenAIInstrumentor(), attributes)
    requests = (encode_spans(spans[start : start + 2]) for start in range(0, len(spans), 2))
    write("openinference-otlp.jsonl", map(MessageToDict, requests))


def mlflow():
    """As ``Trace.to_json`` writes each trace."""
    import mlflow
    from mlflow.entities import AssessmentSource, Document

    @contextmanager
    def step(kind, name, given, result):
        with mlflow.start_span(name, kind.upper()) as span:
            span.set_inputs(given)
            mlflow.update_current_trace(tags={"plan": "free"})
            yield
            span.set_outputs(list(map(Document, result)) if kind == "retriever" else result)
            if kind == "agent":
                ids[given] = span.trace_id

    ids = {}
    with tempfile.TemporaryDirectory() as folder:
        mlflow.set_tracking_uri(Path(folder, "store").as_uri())
        mlflow.set_experiment("shop")
        mlflow.openai.autolog()
        serve(step)
        judge, rater = AssessmentSource("LLM_JUDGE", "shop-1"), AssessmentSource("HUMAN", "ann")
        for question, vote in ((ORDER, "yes"), (RETURNS, "no")):
            mlflow.log_feedback(trace_id=ids[question], name="helpful", value=vote, source=judge)
            mlflow.log_feedback(trace_id=ids[question], name="helpful", value=True, source=rater)
        mlflow.log_feedback(trace_id=ids[ORDER], name="polite", value=0.75, source=judge)
        mlflow.log_feedback(
            trace_id=ids[RETURNS], name="polite", error=TimeoutError("slow"), source=judge
        )
        mlflow.log_expectation(
            trace_id=ids[RETURNS], name="expected_response", value="Yes", source=rater
        )
        traces = mlflow.search_traces(return_type="list", order_by=["timestamp_ms ASC"])
        write("mlflow.jsonl", [json.loads(trace.to_json()) for trace in traces])


def anonymous(value):
    """Without what tells of the machine: stack traces, paths, the user and the repository."""
    private = ("stacktrace", "stack_trace", "mlflow.source", "mlflow.user", "artifactLocation")
    if isinstance(value, list):
        named = (
            one for one in value if not isinstance(one, dict) or anonymous({one.get("key"): 0})
        )
        return list(map(anonymous, named))
    if isinstance(value, dict):
        kept = (key for key in value if not any(word in str(key) for word in private))
        return {key: anonymous(value[key]) for key in kept}
    return value


def write(name, records, indent=None):
    lines = (json.dumps(anonymous(record), indent=indent) + "\n" for record in records)
    (HERE / name).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    {"genai": genai, "openinference": openinference, "mlflow": mlflow}[sys.argv[1]]()
