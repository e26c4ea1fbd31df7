build-o2/vm/drivers/local/box_secrets.o: vm/drivers/local/box_secrets.c \
 vm/drivers/local/box_secrets.h base/strlist.h base/buf.h base/alloc.h \
 base/credential_files.h base/path.h
vm/drivers/local/box_secrets.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/credential_files.h:
base/path.h:
