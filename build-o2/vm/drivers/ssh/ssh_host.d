build-o2/vm/drivers/ssh/ssh_host.o: vm/drivers/ssh/ssh_host.c \
 vm/drivers/ssh/ssh_host.h vm/driver.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h base/clock.h base/file.h base/text.h \
 vm/drivers/ssh/host_pool.h vm/ssh/route.h
vm/drivers/ssh/ssh_host.h:
vm/driver.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
base/clock.h:
base/file.h:
base/text.h:
vm/drivers/ssh/host_pool.h:
vm/ssh/route.h:
