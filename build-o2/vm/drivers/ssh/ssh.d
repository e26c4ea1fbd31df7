build-o2/vm/drivers/ssh/ssh.o: vm/drivers/ssh/ssh.c \
 vm/drivers/box_limits.h vm/drivers/vm_folder.h vm/driver.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h \
 vm/guest_program.h vm/stream.h vm/drivers/ssh/host_pool.h \
 vm/drivers/ssh/ssh_host.h
vm/drivers/box_limits.h:
vm/drivers/vm_folder.h:
vm/driver.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
vm/drivers/ssh/host_pool.h:
vm/drivers/ssh/ssh_host.h:
