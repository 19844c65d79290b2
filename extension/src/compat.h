/*
 * compat.h
 *	  Gives PostgreSQL 12 to 18 the newest spelling of what was renamed.
 */
#ifndef SPI_TEST_COMPAT_H
#define SPI_TEST_COMPAT_H

#if PG_VERSION_NUM < 130000
#define HeapCheckForSerializableConflictOut CheckForSerializableConflictOut
#endif

#if PG_VERSION_NUM < 160000
#define schema_aclcheck(schema, role, mode) \
	pg_namespace_aclcheck(schema, role, mode)
#else
#define schema_aclcheck(schema, role, mode) \
	object_aclcheck(NamespaceRelationId, schema, role, mode)
#endif

/* 17 removed old_snapshot_threshold, and the test that went with it. */
#if PG_VERSION_NUM >= 170000
#define TestForOldSnapshot(snapshot, rel, page) ((void) 0)
#endif

#if PG_VERSION_NUM < 180000
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#endif

#endif							/* SPI_TEST_COMPAT_H */
