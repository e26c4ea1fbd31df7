build-o2/config/agent_graph.o: config/agent_graph.c config/agent_graph.h \
 config/config.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h config/job_spec.h
config/agent_graph.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/job_spec.h:
