/*
 * evict_files.c
 *		Drops the cluster's own files from the kernel's page cache.
 *
 * Their owner may do that with posix_fadvise(). It is only advice, so
 * mincore() checks each file afterwards.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/builtins.h"

#include "core/probe.h"

#ifdef __linux__

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define TMPFS 0x01021994
#define RAMFS 0x858458f6
#define ZFS 0x2fc12fc1

/* Pages that are being read ahead or written survive the first attempts. */
#define ATTEMPTS 4

/* WAL is left alone: samples only write it. A backend runs in its data directory. */
static const char *const directories[] = {"base", "global", "pg_tblspc", "pg_xact"};

static bool
is_cached(int fd, size_t size, const char *path)
{
	size_t		page = sysconf(_SC_PAGESIZE);
	size_t		pages = (size + page - 1) / page;
	unsigned char *resident = palloc(pages);
	void	   *map = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	int			failure = 0;
	bool		cached = false;

	if (map == MAP_FAILED || mincore(map, size, resident) != 0)
		failure = errno;
	if (map != MAP_FAILED)
		munmap(map, size);
	if (failure != 0)
	{
		errno = failure;
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not tell whether file \"%s\" is cached: %m", path)));
	}

	for (size_t i = 0; i < pages && !cached; i++)
		cached = resident[i] & 1;
	pfree(resident);
	return cached;
}

/*
 * Returns whether the file has left the cache. A dirty page cannot, but the
 * advice starts its writing; sync waits for that first.
 */
static bool
evict_file(const char *path, size_t size, bool sync)
{
	int			fd = OpenTransientFile(path, O_RDONLY | PG_BINARY);
	bool		cached;

	if (fd < 0 && errno == ENOENT)
		return true;
	if (fd < 0)
		ereport(ERROR,
				(errcode_for_file_access(),
				 errmsg("could not open file \"%s\": %m", path)));

	cached = is_cached(fd, size, path);
	if (cached)
	{
		/* Not pg_fdatasync(), which does nothing when fsync is off. */
		if (sync && fdatasync(fd) != 0)
			ereport(ERROR,
					(errcode_for_file_access(),
					 errmsg("could not fdatasync file \"%s\": %m", path)));
		(void) posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		cached = is_cached(fd, size, path);
	}
	CloseTransientFile(fd);
	return !cached;
}

/* Returns whether everything in the directory has left the cache. */
static bool
evict_directory(const char *directory, bool sync)
{
	DIR		   *dir = AllocateDir(directory);
	struct dirent *entry;
	bool		cold = true;

	if (dir == NULL && errno == ENOENT)
		return true;
	while ((entry = ReadDir(dir, directory)) != NULL)
	{
		char		path[MAXPGPATH];
		struct stat st;

		CHECK_FOR_INTERRUPTS();
		snprintf(path, sizeof(path), "%s/%s", directory, entry->d_name);

		/* The checkpointer may unlink a dropped table's file at any time. */
		if (entry->d_name[0] == '.' || stat(path, &st) != 0)
			continue;
		if (S_ISDIR(st.st_mode))
			cold &= evict_directory(path, sync);
		else if (S_ISREG(st.st_mode) && st.st_size > 0)
			cold &= evict_file(path, st.st_size, sync);
	}
	FreeDir(dir);
	return cold;
}

/* Returns NULL when the files are cold, else why they are not. */
static const char *
evict_cluster(void)
{
	struct statfs fs;

	if (statfs("base", &fs) == 0)
	{
		if ((uint32) fs.f_type == TMPFS || (uint32) fs.f_type == RAMFS)
			return "the cluster is on tmpfs, whose files exist only in memory; "
				"set TMPDIR to a directory on a disk";
		if ((uint32) fs.f_type == ZFS)
			return "the cluster is on ZFS, which keeps a cache of its own; "
				"set TMPDIR to a directory on another file system";
	}

	for (int attempt = 0; attempt < ATTEMPTS; attempt++)
	{
		bool		cold = true;

		for (size_t i = 0; i < lengthof(directories); i++)
			cold &= evict_directory(directories[i], attempt > 0);
		if (cold)
			return NULL;
	}
	return "the kernel kept some of the cluster's files in its page cache";
}

#else							/* !__linux__ */

static const char *
evict_cluster(void)
{
	return "evicting files from the page cache needs Linux; try --pg docker:18";
}

#endif							/* __linux__ */

PG_FUNCTION_INFO_V1(evict_files);

Datum
evict_files(PG_FUNCTION_ARGS)
{
	const char *obstacle;

	probe_require_superuser();
	obstacle = evict_cluster();
	if (obstacle == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(obstacle));
}
