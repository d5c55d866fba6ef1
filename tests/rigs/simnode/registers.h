/* registers.h - the simulated counter hardware, as LIKWID's access daemon presents it. */
#ifndef SIM_REGISTERS_H
#define SIM_REGISTERS_H

#include "sim.h"

/* One request or reply on the daemon's socket. */
enum { OP_READ, OP_WRITE, OP_CHECK, OP_EXIT };
enum { OK = 0, BAD_REQUEST = 1, IO_ERROR = 4, NO_DEVICE = 6 };
struct message {
    uint32_t where, reg; /* where: a CPU for device 0 (MSRs), otherwise a socket */
    uint64_t value;
    uint32_t device, op, error;
};

/* The node that the calls below work on. The caller maps and locks it. */
extern struct sim_node *node;

/* Gives a new node's registers their values at power-on, and starts its clock. */
void sim_boot(void);

/* Turns a request into its reply. */
void sim_access(struct message *m);

/* Prints every event selector that is programmed. */
void sim_list_busy(void);

#endif
