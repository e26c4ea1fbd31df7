build-o2/vm/drivers/qemu/qemu_control.o: vm/drivers/qemu/qemu_control.c \
 vm/drivers/qemu/qemu_control.h vm/drivers/vm_folder.h vm/driver.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 vm/bootstrap.h vm/guest_program.h vm/stream.h base/clock.h base/file.h
vm/drivers/qemu/qemu_control.h:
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
