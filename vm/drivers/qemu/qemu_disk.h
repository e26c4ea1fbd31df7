/* A QEMU VM's disk: a qcow2 overlay with the differences from the image, and a file that identifies
 * that image. On top of any other image, the overlay would be garbage. */
#pragma once
#include "vm/drivers/vm_folder.h"

#define QEMU_DISK "disk.qcow2"

/* Keeps the folder's disk if it has one. Otherwise restores the snapshot `from`, or creates a new
 * disk if that is NULL. */
int qemu_disk_make(const struct vm_spec *spec, const struct vm_folder *folder, const char *from,
                   struct error *err);
bool qemu_disk_exists(const struct vm_folder *folder);
/* Copies the disk between two open folders. Returns -1 and sets errno on failure. */
int qemu_disk_copy(int from, int to);
/* The same for a disk that will not be written again. It copies only if it cannot link. */
int qemu_disk_link(int from, int to);
/* Returns the configured size of the disk. */
int64_t qemu_disk_mb(const cJSON *settings);
/* Returns the space that the VM's own writes take. */
int64_t qemu_disk_bytes(const struct vm_folder *folder);
/* Appends text that changes whenever the image does. */
int qemu_disk_identify_image(const cJSON *settings, struct buf *id, struct error *err);
