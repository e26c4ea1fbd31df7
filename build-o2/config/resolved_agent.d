build-o2/config/resolved_agent.o: config/resolved_agent.c \
 config/resolved_agent.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h config/job_spec.h \
 config/agent_graph.h config/tool_kinds.h
config/resolved_agent.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/job_spec.h:
config/agent_graph.h:
config/tool_kinds.h:
