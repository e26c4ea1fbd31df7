build-o2/vm/drivers/box_limits.o: vm/drivers/box_limits.c \
 vm/drivers/box_limits.h vm/drivers/vm_folder.h vm/driver.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h \
 vm/guest_program.h vm/stream.h base/file.h base/spawner.h \
 vm/box/box_layout.h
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
base/file.h:
base/spawner.h:
vm/box/box_layout.h:
