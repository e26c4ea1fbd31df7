"""Decodes what a collector was sent with OpenTelemetry's own classes, and checks its traces."""

from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span as SpanMessage
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from tests.support.collector import Collector
from tests.support.harness import wait_for

USAGE = {
    "input": "gen_ai.usage.input_tokens",
    "cached": "gen_ai.usage.cache_read.input_tokens",
    "written": "gen_ai.usage.cache_creation.input_tokens",
    "output": "gen_ai.usage.output_tokens",
    "usd": "reins.usd",
}


def value_of(value):
    found = getattr(value, value.WhichOneof("value"))
    return [value_of(item) for item in found.values] if value.HasField("array_value") else found


def dict_of(attributes):
    found = {pair.key: value_of(pair.value) for pair in attributes}
    assert len(found) == len(attributes)
    return found


@dataclass
class Span:
    message: SpanMessage
    resource: dict

    def __post_init__(self):
        self.name, self.attributes = self.message.name, dict_of(self.message.attributes)
        self.id, self.parent = self.message.span_id, self.message.parent_span_id
        self.start = self.message.start_time_unix_nano / 1e9
        self.end = self.message.end_time_unix_nano / 1e9
        self.error = self.attributes.get("error.type")
        assert (self.message.status.code == Status.STATUS_CODE_ERROR) == bool(self.error)
        assert len(self.message.trace_id) == 16 and len(self.id) == 8 and self.start <= self.end

    def __getitem__(self, key):
        return self.attributes[key]


class Trace:
    """Has one root, no orphan and no span twice."""

    def __init__(self, spans):
        self.spans = sorted(spans, key=lambda span: span.start)
        ids = {span.id for span in spans}
        assert len(ids) == len(spans)
        assert [span.name for span in spans if span.parent and span.parent not in ids] == []
        (self.root,) = [span for span in spans if not span.parent]

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]

    def children(self, parent):
        return [span for span in self.spans if span.parent == parent.id]

    def outline(self, span=None):
        """Each span's name, or for one with children, its name and their outline."""
        return [
            (child.name, self.outline(child)) if self.children(child) else child.name
            for child in self.children(span or self.root)
        ]

    def agrees_with(self, job):
        for ours, theirs in USAGE.items():
            total = sum(span.attributes.get(theirs, 0) for span in self.spans)
            assert abs(total - job["usage"].get(ours, 0)) < 1e-8, ours
        return job["usage"]["input"] > 0


class Receiver(Collector):
    @property
    def spans(self):
        found = []
        for export in filter(lambda export: export.is_accepted, list(self.exports)):
            assert export.headers["Content-Type"] == "application/x-protobuf"
            request = ExportTraceServiceRequest.FromString(export.body)
            request.DiscardUnknownFields()
            assert request.ByteSize() == len(export.body)
            for group in request.resource_spans:
                resource = dict_of(group.resource.attributes)
                found += [Span(one, resource) for scope in group.scope_spans for one in scope.spans]
        return found

    def traces(self, may_repeat=False):
        """In the order in which they began."""
        spans, by_trace = self.spans, {}
        if may_repeat:
            unique = {span.id: span for span in spans}
            assert all(span.message == unique[span.id].message for span in spans)
            spans = unique.values()
        for span in spans:
            by_trace.setdefault(span.message.trace_id, []).append(span)
        return sorted(map(Trace, by_trace.values()), key=lambda trace: trace.root.start)

    def trace(self, **options):
        (only,) = self.traces(**options)
        return only


def await_sent(reins):
    wait_for(lambda: not reins.query("SELECT id FROM spans"), every=0.05)
