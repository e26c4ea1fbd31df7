build-o2/vm/drivers/local/local.o: vm/drivers/local/local.c base/file.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/file_copy.h \
 base/text.h vm/box/box_cgroup.h vm/box/box_layout.h \
 vm/drivers/box_limits.h vm/drivers/vm_folder.h vm/driver.h base/json.h \
 vm/bootstrap.h vm/guest_program.h vm/stream.h vm/drivers/disk_snapshot.h \
 vm/drivers/local/bwrap_args.h vm/drivers/local/toolchains.h \
 vm/drivers/local/layers.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file_copy.h:
base/text.h:
vm/box/box_cgroup.h:
vm/box/box_layout.h:
vm/drivers/box_limits.h:
vm/drivers/vm_folder.h:
vm/driver.h:
base/json.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
vm/drivers/disk_snapshot.h:
vm/drivers/local/bwrap_args.h:
vm/drivers/local/toolchains.h:
vm/drivers/local/layers.h:
