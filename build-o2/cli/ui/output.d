build-o2/cli/ui/output.o: cli/ui/output.c base/text.h base/strlist.h \
 base/buf.h base/alloc.h base/visible.h cli/command.h base/json.h \
 base/error.h base/map.h cli/commands/table.h store/job_status.h
base/text.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/visible.h:
cli/command.h:
base/json.h:
base/error.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
