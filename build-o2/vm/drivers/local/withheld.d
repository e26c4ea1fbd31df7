build-o2/vm/drivers/local/withheld.o: vm/drivers/local/withheld.c \
 vm/drivers/local/withheld.h vm/drivers/local/toolchains.h \
 vm/drivers/local/layers.h vm/driver.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h base/file.h base/path.h base/spawner.h base/text.h \
 vm/box/box_layout.h vm/box/box_system.h vm/drivers/local/box_scan.h \
 vm/drivers/local/box_secrets.h
vm/drivers/local/withheld.h:
vm/drivers/local/toolchains.h:
vm/drivers/local/layers.h:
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
base/spawner.h:
base/text.h:
vm/box/box_layout.h:
vm/box/box_system.h:
vm/drivers/local/box_scan.h:
vm/drivers/local/box_secrets.h:
