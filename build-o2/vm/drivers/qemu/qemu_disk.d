build-o2/vm/drivers/qemu/qemu_disk.o: vm/drivers/qemu/qemu_disk.c \
 vm/drivers/qemu/qemu_disk.h vm/drivers/vm_folder.h vm/driver.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 vm/bootstrap.h vm/guest_program.h vm/stream.h base/clock.h base/file.h \
 base/file_copy.h base/spawner.h vm/drivers/disk_snapshot.h
vm/drivers/qemu/qemu_disk.h:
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
base/clock.h:
base/file.h:
base/file_copy.h:
base/spawner.h:
vm/drivers/disk_snapshot.h:
