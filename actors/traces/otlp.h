/* The protobuf messages of OTLP's trace service, encoded and decoded with nanopb. */
#pragma once
#include "base/buf.h"
#include "store/spans.h"

/* Adds an ExportTraceServiceRequest. */
void otlp_encode_request(struct buf *out, const struct span_list *spans);
/* The same with a resource and no spans, which a collector accepts and does not store. */
void otlp_encode_probe(struct buf *out, const char *resource);
/* Returns how many spans an ExportTraceServiceResponse rejects, and adds the reason that it gives.
 * Anything else rejects none. */
uint64_t otlp_read_response(const struct buf *response, struct buf *reason);
