build-o2/store/job/saved_work.o: store/job/saved_work.c \
 store/job/saved_work.h overlay/overlay.h overlay/view.h overlay/tree.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h base/text.h overlay/patch.h
store/job/saved_work.h:
overlay/overlay.h:
overlay/view.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/text.h:
overlay/patch.h:
