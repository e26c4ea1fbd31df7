build-o2/cli/ui/table.o: cli/ui/table.c cli/ui/table.h base/strlist.h \
 base/buf.h base/alloc.h base/text.h base/visible.h cli/command.h \
 base/json.h base/error.h base/map.h cli/commands/table.h \
 store/job_status.h
cli/ui/table.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/text.h:
base/visible.h:
cli/command.h:
base/json.h:
base/error.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
