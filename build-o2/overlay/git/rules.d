build-o2/overlay/git/rules.o: overlay/git/rules.c overlay/git/rules.h \
 base/ignore.h base/strlist.h base/buf.h base/alloc.h base/map.h \
 overlay/view.h overlay/tree.h base/json.h base/error.h base/limits.h \
 overlay/blobs.h base/hash.h base/path.h base/text.h \
 overlay/project_files.h
overlay/git/rules.h:
base/ignore.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/map.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/path.h:
base/text.h:
overlay/project_files.h:
