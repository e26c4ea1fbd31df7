build-o2/cli/ui/console.o: cli/ui/console.c cli/ui/console.h \
 actors/runtime/actor.h base/error.h base/alloc.h base/map.h base/buf.h \
 base/file.h base/strlist.h base/text.h base/visible.h
cli/ui/console.h:
actors/runtime/actor.h:
base/error.h:
base/alloc.h:
base/map.h:
base/buf.h:
base/file.h:
base/strlist.h:
base/text.h:
base/visible.h:
