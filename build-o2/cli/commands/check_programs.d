build-o2/cli/commands/check_programs.o: cli/commands/check_programs.c \
 cli/commands/check_programs.h config/config.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h vm/drivers/host_program.h \
 vm/driver.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 vm/drivers/local/bwrap_args.h vm/drivers/vm_folder.h
cli/commands/check_programs.h:
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/drivers/host_program.h:
vm/driver.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
vm/drivers/local/bwrap_args.h:
vm/drivers/vm_folder.h:
