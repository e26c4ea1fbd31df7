build-o2/vm/drivers/local/layers.o: vm/drivers/local/layers.c \
 vm/drivers/local/layers.h vm/driver.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h vm/bootstrap.h vm/guest_program.h \
 vm/stream.h base/file.h base/path.h vm/box/box_layout.h \
 vm/drivers/local/user_paths.h vm/box/box_toolchains.h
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
vm/box/box_layout.h:
vm/drivers/local/user_paths.h:
vm/box/box_toolchains.h:
