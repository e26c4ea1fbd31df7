build-o2/vm/drivers/vm_folder.o: vm/drivers/vm_folder.c \
 vm/drivers/vm_folder.h vm/driver.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h vm/bootstrap.h vm/guest_program.h vm/stream.h \
 base/file.h base/log.h base/path.h base/spawner.h vm/ssh/key.h \
 vm/ssh/ssh.h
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
base/log.h:
base/path.h:
base/spawner.h:
vm/ssh/key.h:
vm/ssh/ssh.h:
