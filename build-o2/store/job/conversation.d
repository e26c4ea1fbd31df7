build-o2/store/job/conversation.o: store/job/conversation.c \
 store/job/conversation.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/text.h
store/job/conversation.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/text.h:
