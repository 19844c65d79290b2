/*
 * requests.c
 *		Tells instruments when a request ends, by standing in PqCommMethods.
 *
 * This is the only file that touches PqCommMethods. It does so once, and never
 * puts the old methods back: that would take away whatever had come on top.
 */
#include "postgres.h"

#include "nodes/pg_list.h"		/* libpq.h counts on libpq-be.h for this */

/*
 * libpq.h includes libpq-be.h, which includes the headers of OpenSSL and
 * Kerberos, and a package of server headers need not bring those. Only pointers
 * to its types are needed here.
 */
#ifndef LIBPQ_BE_H
#define LIBPQ_BE_H
typedef struct Port Port;
typedef struct ClientSocket ClientSocket;
#endif

#include "libpq/libpq.h"

#include "core/probe.h"

#define READY_FOR_QUERY 'Z'

volatile uint64 probe_messages_sent;

static RequestWatcher *watchers;

static const PQcommMethods *real_methods;
static PQcommMethods watching_methods;

/* ReadyForQuery is in the buffer, and some watcher waits for it to be sent. */
static bool awaiting_flush;

static int
through_putmessage(char type, const char *data, size_t len)
{
	probe_messages_sent++;
	if (type == READY_FOR_QUERY)
	{
		for (RequestWatcher *w = watchers; w != NULL; w = w->next)
		{
			if (w->ending != NULL)
				w->ending();
			if (w->ended != NULL)
				awaiting_flush = true;
		}
	}
	return real_methods->putmessage(type, data, len);
}

static int
through_flush(void)
{
	int			result;

	if (!awaiting_flush)
		return real_methods->flush();

	awaiting_flush = false;
	result = real_methods->flush();
	for (RequestWatcher *w = watchers; w != NULL; w = w->next)
	{
		if (w->ended != NULL)
			w->ended();
	}
	return result;
}

/* The watcher must not be watching already. */
void
probe_watch_requests(RequestWatcher *watcher)
{
	if (real_methods == NULL)
	{
		real_methods = PqCommMethods;
		watching_methods = *real_methods;
		watching_methods.putmessage = through_putmessage;
		watching_methods.flush = through_flush;
		PqCommMethods = &watching_methods;
	}
	watcher->next = watchers;
	watchers = watcher;
}

void
probe_unwatch_requests(RequestWatcher *watcher)
{
	RequestWatcher **link = &watchers;

	while (*link != NULL && *link != watcher)
		link = &(*link)->next;
	if (*link != NULL)
		*link = watcher->next;
}
