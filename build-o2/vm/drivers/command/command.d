build-o2/vm/drivers/command/command.o: vm/drivers/command/command.c \
 base/clock.h base/log.h base/error.h base/alloc.h base/text.h \
 base/strlist.h base/buf.h vm/drivers/command/command_script.h \
 base/spawner.h vm/driver.h base/json.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h vm/drivers/host_program.h vm/drivers/ssh/ssh_host.h \
 vm/pipe_stream.h
base/clock.h:
base/log.h:
base/error.h:
base/alloc.h:
base/text.h:
base/strlist.h:
base/buf.h:
vm/drivers/command/command_script.h:
base/spawner.h:
vm/driver.h:
base/json.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
vm/drivers/host_program.h:
vm/drivers/ssh/ssh_host.h:
vm/pipe_stream.h:
