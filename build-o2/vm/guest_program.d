build-o2/vm/guest_program.o: vm/guest_program.c vm/guest_program.h \
 base/buf.h base/alloc.h base/embed.h base/hash.h
vm/guest_program.h:
base/buf.h:
base/alloc.h:
base/embed.h:
base/hash.h:
build-o2/vm/guest_program.o: build-o2/guest
build-o2/guest:
