/* The functions of the routes, by the file that has them. */
#pragma once
#include "actors/service/api.h"

typedef int api_function(struct api_call *call, struct error *err);

/* routes_service.c */
api_function route_health, route_page, route_metrics, route_me, route_usage, route_vms;
/* routes_audit.c */
api_function route_audit;
/* routes_submit.c */
api_function route_submit, route_fork;
/* routes_publish.c */
api_function route_pull_request;
/* routes_hooks.c */
#define MAX_HOOK_BYTES (25 * MIB) /* as GitHub's */
api_function route_hook;
/* routes_jobs.c */
#define DOWNLOAD_FOLDER "downloads" /* in the state */
#define TERMINAL_PROTOCOL "reins-terminal"
api_function route_list_jobs, route_get_job, route_remove_job, route_events, route_file,
    route_overlay, route_saved_patch, route_message, route_cancel, route_resume, route_answer,
    route_share, route_terminal;
/* rebase_letter.c */
/* Checks a message's "upload" and "applied". *text is their letter, or NULL if it has neither. */
int rebase_message_make(struct api_call *call, char **text, struct error *err);
/* routes_uploads.c */
#define MAX_UPLOAD_BYTES (257 * MIB)
api_function route_missing_blobs, route_put_blobs;
/* Checks an "upload" and stores its tree, which it names in the spec. */
int upload_to_spec(struct api_call *call, const cJSON *upload, cJSON *spec, struct error *err);

/* routes_memory.c */
int route_list_memories(struct api_call *call, struct error *err);
int route_get_memory(struct api_call *call, struct error *err);
int route_change_memory(struct api_call *call, struct error *err);
int route_memory_log(struct api_call *call, struct error *err);
int route_erase_memory(struct api_call *call, struct error *err);
int route_restore_memory(struct api_call *call, struct error *err);
int route_proposals(struct api_call *call, struct error *err);
int route_decide(struct api_call *call, struct error *err);
int route_list_skills(struct api_call *call, struct error *err);
int route_change_skill(struct api_call *call, struct error *err);
int route_search(struct api_call *call, struct error *err);
