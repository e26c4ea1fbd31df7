build-o2/vm/drivers/container/engine.o: vm/drivers/container/engine.c \
 vm/drivers/container/engine.h vm/driver.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h vm/drivers/host_program.h vm/drivers/ssh/host_pool.h \
 vm/drivers/ssh/ssh_host.h vm/pipe_stream.h base/spawner.h
vm/drivers/container/engine.h:
vm/driver.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
vm/drivers/host_program.h:
vm/drivers/ssh/host_pool.h:
vm/drivers/ssh/ssh_host.h:
vm/pipe_stream.h:
base/spawner.h:
