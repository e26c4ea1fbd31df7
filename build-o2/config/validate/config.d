build-o2/config/validate/config.o: config/validate/config.c \
 config/validate/config.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/schema.h \
 config/agent_graph.h config/job_spec.h config/hosts.h \
 config/validate/platforms.h config/validate/webhooks.h
config/validate/config.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/schema.h:
config/agent_graph.h:
config/job_spec.h:
config/hosts.h:
config/validate/platforms.h:
config/validate/webhooks.h:
