build-o2/cli/batch/file.o: cli/batch/file.c cli/batch/file.h base/map.h \
 base/alloc.h store/job_status.h base/json.h base/error.h base/strlist.h \
 base/buf.h base/embed.h base/file.h base/path.h base/schema.h \
 base/text.h cli/batch/keys.h cli/command.h cli/commands/table.h \
 store/job/spec.h config/job_spec.h config/resolved_agent.h \
 config/config.h
cli/batch/file.h:
base/map.h:
base/alloc.h:
store/job_status.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/embed.h:
base/file.h:
base/path.h:
base/schema.h:
base/text.h:
cli/batch/keys.h:
cli/command.h:
cli/commands/table.h:
store/job/spec.h:
config/job_spec.h:
config/resolved_agent.h:
config/config.h:
build-o2/cli/batch/file.o: cli/batch/line_schema.json
cli/batch/line_schema.json:
