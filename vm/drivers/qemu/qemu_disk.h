/* A QEMU VM's disk: an overlay that holds what differs from the image, and a note of which image
 * that was. On any other, the overlay would be garbage. */
#pragma once
#include "vm/drivers/vm_folder.h"

#define QEMU_DISK "disk.qcow2"

/* Uses the disk that the folder has, else the saved copy `from`, else a new one. */
int qemu_disk_make(const struct vm_spec *spec, const struct vm_folder *folder, const char *from,
                   struct error *err);
bool qemu_disk_exists(const struct vm_folder *folder);
/* Between two open folders. -1 and errno. */
int qemu_disk_copy(int from, int to);
/* The disk's size. */
int64_t qemu_disk_mb(const cJSON *settings);
