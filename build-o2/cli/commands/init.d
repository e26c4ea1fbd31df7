build-o2/cli/commands/init.o: cli/commands/init.c base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/path.h \
 cli/command.h base/json.h base/map.h cli/commands/table.h \
 store/job_status.h config/config.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/path.h:
cli/command.h:
base/json.h:
base/map.h:
cli/commands/table.h:
store/job_status.h:
config/config.h:
