build-o2/actors/model/replay.o: actors/model/replay.c \
 actors/model/model.h actors/model/request.h actors/model/model_config.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/model_family.h store/job/conversation.h actors/runtime/actor.h \
 base/map.h store/job/usage.h base/file.h base/schema.h
actors/model/model.h:
actors/model/request.h:
actors/model/model_config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/model_family.h:
store/job/conversation.h:
actors/runtime/actor.h:
base/map.h:
store/job/usage.h:
base/file.h:
base/schema.h:
