/* requests.h - the bytes that each persistent request moves when it is started.
 *
 * Any thread may call these, and none takes a lock. MPI forbids two threads to use one request at
 * once, so only different requests race. Requests are handles in C's terms.
 */
#ifndef JP_REQUESTS_H
#define JP_REQUESTS_H

#include <stdint.h>

/* 0 bytes forgets a request. Without memory, a request is not remembered. */
void jp_requests_remember(uintptr_t request, uint64_t bytes);

/* 0 for a request that is not known. */
uint64_t jp_requests_bytes(uintptr_t request);

#endif
