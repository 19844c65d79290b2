/*
 * compat.h
 *	  Gives every PostgreSQL from 12 on the newest spelling of what has changed.
 *
 * The HAVE_ macros come from the tests in config/features.c.
 */
#ifndef SPI_TEST_COMPAT_H
#define SPI_TEST_COMPAT_H

/* These come first, or the macros below would rewrite their declarations. */
#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/pg_attribute.h"

#include "have.h"

#ifndef HAVE_HEAP_CHECK_FOR_CONFLICT_OUT
#define HeapCheckForSerializableConflictOut CheckForSerializableConflictOut
#endif

#ifdef HAVE_OBJECT_ACLCHECK
#define schema_aclcheck(schema, role, mode) \
	object_aclcheck(NamespaceRelationId, schema, role, mode)
#else
#define schema_aclcheck(schema, role, mode) \
	pg_namespace_aclcheck(schema, role, mode)
#endif

#ifndef HAVE_TEST_FOR_OLD_SNAPSHOT
#define TestForOldSnapshot(snapshot, rel, page) ((void) 0)
#endif

#ifndef ATTRIBUTE_GENERATED_VIRTUAL
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#endif

/* The loaders fill tables that have no index, so the answer is dropped. */
#ifdef HAVE_INSERT_INDEXES
#define table_tuple_insert(rel, slot, cid, options, bistate) \
	table_tuple_insert(rel, slot, cid, options, bistate, &(bool){false})
#define table_multi_insert(rel, slots, nslots, cid, options, bistate) \
	table_multi_insert(rel, slots, nslots, cid, options, bistate, &(bool){false})
#endif

#ifndef HAVE_BEGINSCAN_FLAGS
#define table_beginscan(rel, snapshot, nkeys, keys, flags) \
	table_beginscan(rel, snapshot, nkeys, keys)
#endif

#if defined(HAVE_PRUNE_VMBUFFER)
#define heap_page_prune_opt(rel, buffer, vmbuffer, read_only) \
	heap_page_prune_opt(rel, buffer, vmbuffer)
#elif !defined(HAVE_PRUNE_READ_ONLY)
#define heap_page_prune_opt(rel, buffer, vmbuffer, read_only) \
	heap_page_prune_opt(rel, buffer)
#endif

#endif							/* SPI_TEST_COMPAT_H */
