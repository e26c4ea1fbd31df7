build-o2/guest-objects/base/credential_files.o: base/credential_files.c \
 base/credential_files.h base/alloc.h base/path.h base/buf.h
base/credential_files.h:
base/alloc.h:
base/path.h:
base/buf.h:
