/* The blobs as one call of a file tool sees them. The small ones that it writes stay here, to go to
 * the store with its result. Small ones that calls have lately used are not asked of the store. */
#pragma once
#include "actors/store/store.h"

struct satchel {
    struct blobs blobs;
    struct store *store;
    struct blob_batch unstored;
};

void satchel_init(struct satchel *satchel, struct store *store);
/* For a caller who needs them in the store now. It blocks. */
int satchel_store(struct satchel *satchel, struct error *err);
void satchel_hand_to(struct satchel *satchel, struct append *append);
void satchel_release(struct satchel *satchel);
