build-o2/actors/job/turn/non_answer.o: actors/job/turn/non_answer.c \
 actors/job/turn/non_answer.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h actors/model/request.h \
 actors/model/model_config.h config/model_family.h \
 store/job/conversation.h actors/tools/arguments.h
actors/job/turn/non_answer.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
actors/model/request.h:
actors/model/model_config.h:
config/model_family.h:
store/job/conversation.h:
actors/tools/arguments.h:
