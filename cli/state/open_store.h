#pragma once
#include "cli/command.h"
#include "store/store.h"

/* Opens the store in `folder` as the command's role allows, with the config's URL if it has one. */
struct store *open_store_for(const struct arguments *arguments, const char *folder, const char *url,
                             struct error *err);
/* Fails if the folder's server keeps its store on PostgreSQL. Call it if the config names none. */
int refuse_second_store(const struct arguments *arguments, const char *folder, struct error *err);
