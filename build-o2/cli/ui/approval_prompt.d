build-o2/cli/ui/approval_prompt.o: cli/ui/approval_prompt.c \
 cli/ui/approval_prompt.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/file.h base/text.h base/visible.h \
 cli/command.h base/map.h cli/commands/table.h store/job_status.h
cli/ui/approval_prompt.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file.h:
base/text.h:
base/visible.h:
cli/command.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
