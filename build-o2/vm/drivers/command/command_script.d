build-o2/vm/drivers/command/command_script.o: \
 vm/drivers/command/command_script.c vm/drivers/command/command_script.h \
 base/spawner.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 vm/driver.h base/json.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 base/clock.h base/file.h base/log.h base/path.h \
 vm/drivers/host_program.h
vm/drivers/command/command_script.h:
base/spawner.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/driver.h:
base/json.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
base/clock.h:
base/file.h:
base/log.h:
base/path.h:
vm/drivers/host_program.h:
