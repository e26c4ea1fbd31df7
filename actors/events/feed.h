/* Carries a job's live events to viewers in other processes on this machine.
 *
 * Each process that runs jobs listens on a socket in the state folder. A viewer connects to all of
 * them and sends a job's key on a line. The process that holds the job answers with lines of JSON:
 *   {"after", "last"}            the log has grown, and the viewer reads it from the store
 *   {"after", "type", "data"}    a live event
 * The others hang up. So does the holder once it has released the job. Lines that a viewer does not
 * take in time are dropped. A failure here costs only live events. */
#pragma once
#include "actors/events/bus.h"

/* Both start an actor that stops with its parent. */
void feed_serve(struct actor *parent, struct event_bus *bus);
/* Publishes on this bus what happens to a job in another process. */
void feed_follow(struct actor *parent, struct event_bus *bus, const char *key);
