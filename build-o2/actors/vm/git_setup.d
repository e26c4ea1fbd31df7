build-o2/actors/vm/git_setup.o: actors/vm/git_setup.c \
 actors/vm/git_setup.h overlay/git/history.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h \
 base/embed.h base/path.h
actors/vm/git_setup.h:
overlay/git/history.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
base/embed.h:
base/path.h:
build-o2/actors/vm/git_setup.o: actors/vm/git_setup.sh
actors/vm/git_setup.sh:
