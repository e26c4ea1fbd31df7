#include "vm/guest/box/box_dns.h"

#include <ctype.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/map.h"

#define FIRST_ADDRESS 0xc6120001U /* in 198.18.0.0/15, which is reserved for benchmarks */
#define MAX_NAMES 65000
#define MAX_PACKET 512
#define MAX_NAME_SIZE 254

enum { HEADER_SIZE = 12, TYPE_AND_CLASS_SIZE = 4, MAX_LABEL = 63, TYPE_A = 1 };
enum { NO_ERROR = 0, SERVER_FAILURE = 2, NO_SUCH_NAME = 3 };

static int server = -1;
static struct list names;
static struct map addresses; /* maps a name to its uint32_t address */

int box_dns_start(void)
{
    struct sockaddr_in address = {AF_INET, htons(53), {htonl(INADDR_LOOPBACK)}, {0}};
    server = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (server >= 0 && bind(server, (struct sockaddr *)&address, sizeof address) < 0)
        close_fd(&server);
    return server < 0 ? -1 : 0;
}

int box_dns_socket(void)
{
    return server;
}

const char *box_dns_name(struct in_addr address)
{
    uint32_t index = ntohl(address.s_addr) - FIRST_ADDRESS;
    return index < names.count ? names.items[index] : NULL;
}

/* Returns the name's address, assigning one if it is new, or 0 if none are left. */
static uint32_t address_of(const char *name)
{
    if (streq(name, "localhost") || ends_with(name, ".localhost"))
        return INADDR_LOOPBACK;
    uint32_t *address = map_get(&addresses, name);
    if (!address && names.count < MAX_NAMES) {
        address = NEW(uint32_t);
        *address = FIRST_ADDRESS + (uint32_t)names.count;
        map_put(&addresses, name, address);
        list_add(&names, name);
    }
    return address ? *address : 0;
}

/* Returns where the question ends, or 0 if it is malformed. */
static size_t read_question(const uint8_t *packet, size_t size, struct buf *name)
{
    size_t at = HEADER_SIZE;
    for (; at < size && packet[at]; at += packet[at] + 1U) {
        if (packet[at] > MAX_LABEL || at + packet[at] >= size)
            return 0;
        buf_puts(name, name->size ? "." : "");
        for (size_t i = 1; i <= packet[at]; i++)
            buf_putc(name, tolower(packet[at + i]));
    }
    at += 1 + TYPE_AND_CLASS_SIZE;
    return at <= size ? at : 0;
}

static bool is_host_name(const struct buf *name)
{
    return name->size && name->size < MAX_NAME_SIZE && !ends_with(name->data, ".invalid") &&
           strspn(name->data, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == name->size;
}

/* Turns `reply`, which holds the query's header and question, into the response. Record types other
 * than A get an empty answer. */
static void write_reply(struct buf *reply, const struct buf *name)
{
    /* The question's name, type A, class IN, valid for 60 s, and 4 bytes of address. */
    static const uint8_t record[] = {0xc0, HEADER_SIZE, 0, TYPE_A, 0, 1, 0, 0, 0, 60, 0, 4};
    const char *type = reply->data + reply->size - TYPE_AND_CLASS_SIZE;
    bool wants_address = is_host_name(name) && !type[0] && type[1] == TYPE_A;
    uint32_t address = htonl(wants_address ? address_of(name->data) : 0);
    uint8_t status = is_host_name(name) ? NO_ERROR : NO_SUCH_NAME;
    if (wants_address && !address)
        status = SERVER_FAILURE;
    /* The flags (authoritative, recursion available), followed by the question and answer
     * counts. */
    uint8_t header[] = {0x85, 0x80 | status, 0, 1, 0, address != 0, 0, 0, 0, 0};
    memcpy(reply->data + 2, header, sizeof header);
    if (address) {
        buf_add(reply, record, sizeof record);
        buf_add(reply, &address, sizeof address);
    }
}

void box_dns_answer(void)
{
    uint8_t packet[MAX_PACKET];
    struct sockaddr_in client;
    struct buf name = {0}, reply = {0};
    ssize_t size = recvfrom(server, packet, sizeof packet, 0, (struct sockaddr *)&client,
                            &(socklen_t){sizeof client});
    size_t end = size > HEADER_SIZE ? read_question(packet, (size_t)size, &name) : 0;
    if (end) {
        buf_add(&reply, packet, end);
        write_reply(&reply, &name);
        sendto(server, reply.data, reply.size, 0, (struct sockaddr *)&client, sizeof client);
    }
    buf_release(&name);
    buf_release(&reply);
}
