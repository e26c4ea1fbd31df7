build-o2/cli/ui/terminal.o: cli/ui/terminal.c cli/ui/terminal.h \
 base/error.h base/alloc.h base/file.h base/strlist.h base/buf.h \
 base/text.h vm/protocol.h
cli/ui/terminal.h:
base/error.h:
base/alloc.h:
base/file.h:
base/strlist.h:
base/buf.h:
base/text.h:
vm/protocol.h:
