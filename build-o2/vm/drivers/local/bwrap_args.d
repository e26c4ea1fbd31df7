build-o2/vm/drivers/local/bwrap_args.o: vm/drivers/local/bwrap_args.c \
 vm/drivers/local/bwrap_args.h vm/drivers/vm_folder.h vm/driver.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 vm/bootstrap.h vm/guest_program.h vm/stream.h base/file.h base/path.h \
 vm/box/box_layout.h vm/box/box_system.h vm/drivers/local/withheld.h \
 vm/drivers/local/toolchains.h vm/drivers/local/layers.h
vm/drivers/local/bwrap_args.h:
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
base/file.h:
base/path.h:
vm/box/box_layout.h:
vm/box/box_system.h:
vm/drivers/local/withheld.h:
vm/drivers/local/toolchains.h:
vm/drivers/local/layers.h:
