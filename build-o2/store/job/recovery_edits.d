build-o2/store/job/recovery_edits.o: store/job/recovery_edits.c \
 store/job/recovery_edits.h store/job/conversation.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/text.h
store/job/recovery_edits.h:
store/job/conversation.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/text.h:
