/* Finds out whether an earlier job has removed or replaced one of the user's dependency folders in
 * its sandbox. A sandbox that continues from that job must not mount the folder again. */
#pragma once
#include "vm/drivers/local/layers.h"

/* `saved` has the paths of a snapshot's layers. `is_folder` describes the user's own copy. */
bool layer_is_replaced_in_snapshot(const struct layer *layer, const struct list *saved,
                                   bool is_folder);
/* `box` is the folder of a kept sandbox. */
bool layer_is_replaced_in_box(const struct layer *layer, int box);
