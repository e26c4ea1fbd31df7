build-o2/vm/drivers/container/container_args.o: \
 vm/drivers/container/container_args.c \
 vm/drivers/container/container_args.h vm/drivers/container/engine.h \
 vm/driver.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h vm/bootstrap.h vm/guest_program.h vm/stream.h base/file.h \
 base/path.h vm/box/box_cgroup.h vm/box/box_layout.h \
 vm/drivers/box_limits.h vm/drivers/vm_folder.h vm/drivers/ssh/ssh_host.h
vm/drivers/container/container_args.h:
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
base/file.h:
base/path.h:
vm/box/box_cgroup.h:
vm/box/box_layout.h:
vm/drivers/box_limits.h:
vm/drivers/vm_folder.h:
vm/drivers/ssh/ssh_host.h:
