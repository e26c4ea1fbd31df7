build-o2/vm/drivers/local/user_paths.o: vm/drivers/local/user_paths.c \
 vm/drivers/local/user_paths.h vm/box/box_toolchains.h base/strlist.h \
 base/buf.h base/alloc.h base/file.h base/error.h base/path.h
vm/drivers/local/user_paths.h:
vm/box/box_toolchains.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/file.h:
base/error.h:
base/path.h:
