build-o2/actors/publish/webhook_payload.o: \
 actors/publish/webhook_payload.c actors/publish/webhook_payload.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/text.h
actors/publish/webhook_payload.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/text.h:
