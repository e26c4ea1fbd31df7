/* The DNS server of a local sandbox. It forwards no queries: each name gets a fake address, which
 * box_connects.c later maps back to the name. */
#pragma once
#include <netinet/in.h>

/* Binds port 53, which needs privileges in the network namespace. */
int box_dns_start(void);
/* Returns the server's socket, or -1 if it was not started. */
int box_dns_socket(void);
void box_dns_answer(void);
/* Returns the name that was given this address, or NULL. */
const char *box_dns_name(struct in_addr address);
