/* The name server of a local box. It asks nobody: each name gets a made-up address, from which
 * box_connects.h learns the name again. */
#pragma once
#include <netinet/in.h>

/* It needs privileges in the network namespace. */
int box_dns_start(void);
/* -1 unless it was started. */
int box_dns_socket(void);
void box_dns_answer(void);
/* The name that was given this address, or NULL. */
const char *box_dns_name(struct in_addr address);
