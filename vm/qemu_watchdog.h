#pragma once

/* What the keeper of a QEMU VM prints once it listens. */
#define KEEPER_READY "reins-keeper: ready\n"
