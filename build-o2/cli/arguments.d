build-o2/cli/arguments.o: cli/arguments.c base/text.h base/strlist.h \
 base/buf.h base/alloc.h cli/command.h base/json.h base/error.h \
 base/map.h cli/commands/table.h store/job_status.h
base/text.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
cli/command.h:
base/json.h:
base/error.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
