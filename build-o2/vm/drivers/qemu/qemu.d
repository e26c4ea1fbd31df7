build-o2/vm/drivers/qemu/qemu.o: vm/drivers/qemu/qemu.c base/clock.h \
 base/file.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/log.h base/text.h vm/drivers/disk_snapshot.h vm/drivers/vm_folder.h \
 vm/driver.h base/json.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 vm/drivers/qemu/qemu_control.h vm/drivers/qemu/qemu_disk.h \
 vm/qemu_watchdog.h
base/clock.h:
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/log.h:
base/text.h:
vm/drivers/disk_snapshot.h:
vm/drivers/vm_folder.h:
vm/driver.h:
base/json.h:
vm/bootstrap.h:
vm/guest_program.h:
vm/stream.h:
vm/drivers/qemu/qemu_control.h:
vm/drivers/qemu/qemu_disk.h:
vm/qemu_watchdog.h:
