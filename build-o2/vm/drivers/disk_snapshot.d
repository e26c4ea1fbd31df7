build-o2/vm/drivers/disk_snapshot.o: vm/drivers/disk_snapshot.c \
 vm/drivers/disk_snapshot.h vm/drivers/vm_folder.h vm/driver.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 vm/bootstrap.h vm/guest_program.h vm/stream.h base/file.h base/path.h
vm/drivers/disk_snapshot.h:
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
