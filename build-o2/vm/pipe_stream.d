build-o2/vm/pipe_stream.o: vm/pipe_stream.c vm/pipe_stream.h \
 base/spawner.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 vm/driver.h base/json.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 base/file.h vm/drivers/host_program.h
vm/pipe_stream.h:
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
base/file.h:
vm/drivers/host_program.h:
