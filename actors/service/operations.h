/* The table of operations. To add one, write its function in a file of this folder and add a row.
 * To offer it over HTTP too, add a route in actors/server/routes.c.
 *
 * A row has the operation's id, its function, and what it needs before it runs. The parameters and
 * replies are those that actors/server/openapi.json describes for the operation's route. */
#pragma once

enum operation_needs {
    NEEDS_NOTHING = 0,
    NEEDS_CONFIG = 1 << 0,
    NEEDS_JOB = 1 << 1,     /* the call names a job that the caller may see */
    NEEDS_CONTROL = 1 << 2, /* the call names a job that the caller may change */
    NEEDS_STEER = 1 << 3,   /* the same, or a job that is shared with the caller for steering */
    /* It is about a user's objects or their sign-in, so the operator cannot call it. Most such
     * routes are in actors/server/anthropic/routes.c. */
    NEEDS_ACCOUNT = 1 << 4,
    NEEDS_ADMIN = 1 << 5, /* the caller is an admin or the operator */
    NEEDS_SPACE = 1 << 6, /* it is refused if the caller's storage quota is full */
    /* It hands out access. See service_needs_fresh_caller, for which NEEDS_ADMIN counts too. */
    NEEDS_FRESH_CALLER = 1 << 7,
};

#define OPERATIONS(X)                                                                              \
    X(OP_SUBMIT, op_submit, NEEDS_CONFIG)                                                          \
    X(OP_FORK, op_fork, NEEDS_JOB) /* without "text", the copy has ended too */                    \
    X(OP_SUBMIT_BATCH, op_submit_batch, NEEDS_CONFIG)                                              \
    X(OP_GET_BATCH, op_get_batch, NEEDS_NOTHING)                                                   \
    X(OP_LIST_JOBS, op_list_jobs, NEEDS_NOTHING)                                                   \
    X(OP_GET_JOB, op_get_job, NEEDS_JOB)                                                           \
    X(OP_REMOVE_JOB, op_remove_job, NEEDS_CONTROL)                                                 \
    X(OP_SHARE, op_share, NEEDS_CONTROL)                                                           \
    X(OP_PUBLISH, op_publish, NEEDS_CONTROL | NEEDS_CONFIG)                                        \
    X(OP_SUBSCRIBE, op_subscribe, NEEDS_JOB)                                                       \
    X(OP_GET_OVERLAY, op_get_overlay, NEEDS_JOB)                                                   \
    X(OP_GET_PATCH, op_get_patch, NEEDS_JOB)                                                       \
    X(OP_GET_TRAJECTORY, op_get_trajectory, NEEDS_JOB)                                             \
    X(OP_GET_OUTPUTS, op_get_outputs, NEEDS_JOB)                                                   \
    X(OP_GET_SAVED_PATCH, op_get_saved_patch, NEEDS_JOB)                                           \
    X(OP_COMPACT, op_compact, NEEDS_STEER) /* {"text"?}: what the summary should keep */           \
    X(OP_SEND, op_send, NEEDS_STEER)       /* {"text", "images"?, "model"?, ...} */                \
    X(OP_REWIND, op_rewind, NEEDS_CONTROL) /* {"before"?}; the reply also has "rewound" */         \
    X(OP_CHANGE_SETTINGS, op_change_settings, NEEDS_CONTROL)                                       \
    X(OP_CANCEL, op_cancel, NEEDS_STEER)                                                           \
    X(OP_RESUME, op_resume, NEEDS_STEER)                                                           \
    X(OP_APPROVE, op_approve, NEEDS_JOB)                                                           \
    X(OP_DENY, op_deny, NEEDS_JOB)                                                                 \
    X(OP_OPEN_TERMINAL, op_open_terminal, NEEDS_CONTROL | NEEDS_SPACE)                             \
    X(OP_FIND_MISSING_BLOBS, op_find_missing_blobs, NEEDS_NOTHING)                                 \
    X(OP_PUT_BLOBS, op_put_blobs, NEEDS_CONFIG)                                                    \
    X(OP_LIST_MEMORIES, op_list_memories, NEEDS_CONFIG)                                            \
    X(OP_GET_MEMORY, op_get_memory, NEEDS_CONFIG)                                                  \
    X(OP_PUT_MEMORY, op_put_memory, NEEDS_CONFIG | NEEDS_SPACE)                                    \
    X(OP_REMOVE_MEMORY, op_remove_memory, NEEDS_CONFIG)                                            \
    X(OP_LIST_MEMORY_VERSIONS, op_list_memory_versions, NEEDS_CONFIG)                              \
    X(OP_RESTORE_MEMORY, op_restore_memory, NEEDS_CONFIG | NEEDS_SPACE)                            \
    X(OP_ERASE_MEMORY, op_erase_memory, NEEDS_CONFIG)                                              \
    X(OP_LIST_PROPOSALS, op_list_proposals, NEEDS_CONFIG)                                          \
    X(OP_ACCEPT_PROPOSAL, op_accept_proposal, NEEDS_CONFIG)                                        \
    X(OP_REJECT_PROPOSAL, op_reject_proposal, NEEDS_CONFIG)                                        \
    X(OP_LIST_SKILLS, op_list_skills, NEEDS_CONFIG)                                                \
    X(OP_PUT_SKILL, op_put_skill, NEEDS_CONFIG | NEEDS_SPACE)                                      \
    X(OP_REMOVE_SKILL, op_remove_skill, NEEDS_CONFIG)                                              \
    X(OP_CREATE_OBJECT, op_create_object, NEEDS_ACCOUNT | NEEDS_SPACE) /* see objects/kind.h */    \
    X(OP_GET_OBJECT, op_get_object, NEEDS_ACCOUNT)                                                 \
    X(OP_LIST_OBJECTS, op_list_objects, NEEDS_ACCOUNT)                                             \
    X(OP_UPDATE_OBJECT, op_update_object, NEEDS_ACCOUNT)                                           \
    X(OP_ARCHIVE_OBJECT, op_archive_object, NEEDS_ACCOUNT)                                         \
    X(OP_DELETE_OBJECT, op_delete_object, NEEDS_ACCOUNT)                                           \
    X(OP_GET_STORED_MEMORY, op_get_stored_memory, NEEDS_ACCOUNT)                                   \
    X(OP_LIST_STORED_MEMORIES, op_list_stored_memories, NEEDS_ACCOUNT)                             \
    X(OP_PUT_STORED_MEMORY, op_put_stored_memory, NEEDS_ACCOUNT | NEEDS_SPACE)                     \
    X(OP_DELETE_STORED_MEMORY, op_delete_stored_memory, NEEDS_ACCOUNT)                             \
    X(OP_GET_STORED_VERSION, op_get_stored_version, NEEDS_ACCOUNT)                                 \
    X(OP_LIST_STORED_VERSIONS, op_list_stored_versions, NEEDS_ACCOUNT)                             \
    X(OP_REDACT_STORED_VERSION, op_redact_stored_version, NEEDS_ACCOUNT)                           \
    X(OP_UPLOAD_SKILL, op_upload_skill, NEEDS_ACCOUNT)                                             \
    X(OP_GET_SKILL, op_get_skill, NEEDS_ACCOUNT)                                                   \
    X(OP_LIST_SKILL_OBJECTS, op_list_skill_objects, NEEDS_ACCOUNT)                                 \
    X(OP_GET_SKILL_VERSION, op_get_skill_version, NEEDS_ACCOUNT)                                   \
    X(OP_LIST_SKILL_VERSIONS, op_list_skill_versions, NEEDS_ACCOUNT)                               \
    X(OP_DOWNLOAD_SKILL, op_download_skill, NEEDS_ACCOUNT)                                         \
    X(OP_DELETE_SKILL, op_delete_skill, NEEDS_ACCOUNT)                                             \
    X(OP_GET_AGENT, op_get_agent, NEEDS_ACCOUNT)                                                   \
    X(OP_LIST_FILES, op_list_files, NEEDS_ACCOUNT)                                                 \
    X(OP_DOWNLOAD_FILE, op_download_file, NEEDS_ACCOUNT)                                           \
    X(OP_DELETE_FILE, op_delete_file, NEEDS_ACCOUNT)                                               \
    X(OP_ADD_RESOURCE, op_add_resource, NEEDS_ACCOUNT | NEEDS_SPACE)                               \
    X(OP_LIST_RESOURCES, op_list_resources, NEEDS_ACCOUNT)                                         \
    X(OP_GET_RESOURCE, op_get_resource, NEEDS_ACCOUNT)                                             \
    X(OP_UPDATE_RESOURCE, op_update_resource, NEEDS_ACCOUNT)                                       \
    X(OP_DELETE_RESOURCE, op_delete_resource, NEEDS_ACCOUNT)                                       \
    X(OP_ARCHIVE_VAULT, op_archive_vault, NEEDS_ACCOUNT)                                           \
    X(OP_DELETE_VAULT, op_delete_vault, NEEDS_ACCOUNT)                                             \
    X(OP_CREATE_CREDENTIAL, op_create_credential, NEEDS_ACCOUNT | NEEDS_SPACE)                     \
    X(OP_DELETE_CREDENTIAL, op_delete_credential, NEEDS_ACCOUNT)                                   \
    X(OP_VALIDATE_CREDENTIAL, op_validate_credential, NEEDS_ACCOUNT)                               \
    X(OP_DELETE_ENVIRONMENT, op_delete_environment, NEEDS_ACCOUNT)                                 \
    X(OP_SEND_EVENTS, op_send_events, NEEDS_ACCOUNT)                                               \
    X(OP_LIST_THREADS, op_list_threads, NEEDS_ACCOUNT)                                             \
    X(OP_GET_THREAD, op_get_thread, NEEDS_ACCOUNT)                                                 \
    X(OP_ARCHIVE_THREAD, op_archive_thread, NEEDS_ACCOUNT)                                         \
    X(OP_SEARCH, op_search, NEEDS_NOTHING)                                                         \
    X(OP_DESCRIBE_CALLER, op_describe_caller, NEEDS_CONFIG)                                        \
    X(OP_LIST_MODELS, op_list_models, NEEDS_CONFIG) /* {"default", "models": [{"name"}]} */        \
    X(OP_GET_USAGE, op_get_usage, NEEDS_NOTHING)                                                   \
    X(OP_GET_STORAGE, op_get_storage, NEEDS_CONFIG)                                                \
    X(OP_EXPORT_USAGE, op_export_usage, NEEDS_NOTHING)                                             \
    X(OP_LIST_DEPLOYMENTS, op_list_deployments, NEEDS_ACCOUNT)                                     \
    X(OP_PAUSE_DEPLOYMENT, op_pause_deployment, NEEDS_ACCOUNT)                                     \
    X(OP_UNPAUSE_DEPLOYMENT, op_unpause_deployment, NEEDS_ACCOUNT)                                 \
    X(OP_RUN_DEPLOYMENT, op_run_deployment, NEEDS_ACCOUNT)                                         \
    X(OP_LIST_SCHEDULES, op_list_schedules, NEEDS_CONFIG)                                          \
    X(OP_LIST_USERS, op_list_users, NEEDS_ADMIN)                                                   \
    X(OP_ADD_USER, op_add_user, NEEDS_ADMIN)                                                       \
    X(OP_CHANGE_USER, op_change_user, NEEDS_ADMIN)                                                 \
    X(OP_REMOVE_USER, op_remove_user, NEEDS_ADMIN)                                                 \
    X(OP_LINK_USER, op_link_user, NEEDS_ADMIN | NEEDS_CONFIG)                                      \
    X(OP_UNLINK_USER, op_unlink_user, NEEDS_ADMIN)                                                 \
    X(OP_FIND_LOGIN, op_find_login, NEEDS_ACCOUNT)                                                 \
    X(OP_DECIDE_LOGIN, op_decide_login, NEEDS_ACCOUNT | NEEDS_FRESH_CALLER)                        \
    X(OP_LIST_GROUPS, op_list_groups, NEEDS_ADMIN | NEEDS_CONFIG)                                  \
    X(OP_CHANGE_GROUP, op_change_group, NEEDS_ADMIN)                                               \
    X(OP_LIST_TOKENS, op_list_tokens, NEEDS_NOTHING)                                               \
    X(OP_ADD_TOKEN, op_add_token, NEEDS_FRESH_CALLER)                                              \
    X(OP_REVOKE_TOKEN, op_revoke_token, NEEDS_NOTHING)                                             \
    X(OP_LIST_AUDIT, op_list_audit, NEEDS_NOTHING)                                                 \
    X(OP_VERIFY_AUDIT, op_verify_audit, NEEDS_ADMIN)                                               \
    X(OP_REMOVE_VM, op_remove_vm, NEEDS_ADMIN)                                                     \
    X(OP_LIST_VMS, op_list_vms, NEEDS_NOTHING)

#define OPERATION_ID(id, function, needs) id,
enum operation { OP_NONE, OPERATIONS(OPERATION_ID) };
