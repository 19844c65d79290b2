/*-------------------------------------------------------------------------
 *
 * comm_methods.h
 *	  PqCommMethods, without the headers of OpenSSL and Kerberos.
 *
 * libpq.h includes libpq-be.h, which includes those, and a package of server
 * headers need not bring them.  Only pointers to its types are needed here.
 *
 *-------------------------------------------------------------------------
 */
#ifndef COMM_METHODS_H
#define COMM_METHODS_H

#include "nodes/pg_list.h"		/* libpq.h counts on libpq-be.h for this */

#ifndef LIBPQ_BE_H
#define LIBPQ_BE_H
typedef struct Port Port;
typedef struct ClientSocket ClientSocket;
#endif

#include "libpq/libpq.h"

#endif							/* COMM_METHODS_H */
